use crate::Figure;
use crate::draw::text::{escape, font_face};

/// One HTML page that needs no other file and runs no script. Parts appear in the order in which they are added,
/// and all that is passed in is shown as text.
#[derive(Clone, Debug)]
pub struct Report {
    title: String,
    body: String,
    figures: usize,
}

impl Report {
    /// A page with only its title.
    pub fn new(title: impl AsRef<str>) -> Self {
        Self { title: escape(title.as_ref()), body: String::new(), figures: 0 }
    }

    /// Adds the command that made the results, ready to be copied.
    pub fn command(&mut self, command: impl AsRef<str>) -> &mut Self {
        self.add("<pre><code>", command.as_ref(), "</code></pre>\n")
    }

    /// Starts a section.
    pub fn heading(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.add("<h2>", text.as_ref(), "</h2>\n")
    }

    /// Adds a paragraph. Its line breaks are kept.
    pub fn paragraph(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.add("<p>", text.as_ref(), "</p>\n")
    }

    /// Adds a table. Columns that are mostly numbers are aligned right, and a long or wide table scrolls.
    pub fn table(
        &mut self,
        header: impl IntoIterator<Item: AsRef<str>>,
        rows: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
    ) -> &mut Self {
        let header: Vec<_> = header.into_iter().collect();
        let rows: Vec<Vec<_>> = rows.into_iter().map(|row| row.into_iter().collect()).collect();
        let columns = rows.iter().map(Vec::len).fold(header.len(), usize::max);
        let numeric: Vec<bool> = (0..columns)
            .map(|column| mostly_numbers(rows.iter().filter_map(|row| row.get(column)).map(AsRef::as_ref)))
            .collect();
        self.body += "<div class=\"table\" tabindex=\"0\"><table>\n<thead>";
        self.row(&header, &numeric, ["<th>", "<th class=\"n\">", "</th>"]);
        self.body += "</thead>\n<tbody>\n";
        rows.iter().for_each(|row| self.row(row, &numeric, ["<td>", "<td class=\"n\">", "</td>"]));
        self.body += "</tbody></table></div>\n";
        self
    }

    /// Adds a figure, with its number and caption.
    pub fn figure(&mut self, figure: &Figure) -> &mut Self {
        self.figures += 1;
        let start = format!("<figure>\n{}<figcaption>Figure {}. ", figure.element(""), self.figures);
        self.add(&start, figure.caption(), "</figcaption></figure>\n")
    }

    /// The page.
    pub fn html(&self) -> String {
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\"/>\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"/>\n\
             <meta http-equiv=\"Content-Security-Policy\" \
             content=\"default-src 'none'; style-src 'unsafe-inline'; font-src data:\"/>\n\
             <title>{title}</title>\n<style>\n{}\n{}</style>\n</head>\n<body>\n<h1>{title}</h1>\n{}</body>\n</html>\n",
            font_face(),
            include_str!("report.css"),
            self.body,
            title = self.title
        )
    }

    fn row(&mut self, cells: &[impl AsRef<str>], numeric: &[bool], [text, number, end]: [&str; 3]) {
        self.body += "<tr>";
        for (cell, &numeric) in cells.iter().zip(numeric) {
            self.add(if numeric { number } else { text }, cell.as_ref(), end);
        }
        self.body += "</tr>\n";
    }

    fn add(&mut self, start: &str, text: &str, end: &str) -> &mut Self {
        self.body.extend([start, &escape(text), end]);
        self
    }
}

/// Cells with no letter or digit, such as those that stand for zero or for no value, do not count.
fn mostly_numbers<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let is_number = |cell: &str| cell.trim_matches([' ', '<', '>', '−', '%', '*']).parse::<f64>().is_ok();
    let telling = cells.filter(|cell| cell.chars().any(char::is_alphanumeric));
    telling.map(|cell| if is_number(cell) { 1 } else { -1 }).sum::<i64>() >= 0
}
