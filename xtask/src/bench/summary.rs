//! The closing table: one line a workload, the least ratio first.

use super::report::{Mark, three_digits};

const HEADER: &str =
    "| workload | job | data | shrink | its `kkt` | fastest peer | its time | its `kkt` | ratio | target |";

/// Our time on a workload, beside that of the fastest peer.
pub struct Line {
    pub name: String,
    pub job: String,
    pub data: String,
    pub ours: Mark,
    pub rival: Option<Mark>,
    pub target: Option<f64>,
}

impl Line {
    /// How many times faster we are.
    pub fn ratio(&self) -> Option<f64> {
        self.rival.map(|rival| rival.seconds / self.ours.seconds)
    }

    pub fn misses(&self) -> bool {
        self.ratio().zip(self.target).is_some_and(|(ratio, target)| ratio < target)
    }

    /// The ratio as text, which says so if it is only a lower bound.
    pub fn about_ratio(&self) -> String {
        let over = if self.rival.is_some_and(|rival| rival.given_up) { "over " } else { "" };
        self.ratio().map_or(String::new(), |ratio| format!("{over}{}×", three_digits(ratio)))
    }

    /// Our time and violation, the peer's name, time and violation, the ratio and the target.
    fn figures(&self) -> [String; 7] {
        let time = |mark: Mark| {
            format!("{}{} s", if mark.given_up { "over " } else { "" }, three_digits(mark.seconds))
        };
        let kkt = |mark: Mark| mark.kkt.map_or(String::new(), |kkt| format!("{kkt:.0e}"));
        let name = |mark: Mark| format!("{}{}", mark.name, if mark.reused { " (reused)" } else { "" });
        let [name, their_time, their_kkt] =
            self.rival.map(|rival| [name(rival), time(rival), kkt(rival)]).unwrap_or_default();
        let target = self.target.map_or(String::new(), |target| format!("{target}×"));
        [time(self.ours), kkt(self.ours), name, their_time, their_kkt, self.about_ratio(), target]
    }
}

pub struct Summary(Vec<Line>);

impl Summary {
    /// Lines with no ratio come last, in their given order.
    pub fn new(mut lines: Vec<Line>) -> Self {
        let ratio = |line: &Line| line.ratio().unwrap_or(f64::INFINITY);
        lines.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        Self(lines)
    }

    pub fn lines(&self) -> &[Line] {
        &self.0
    }

    /// For a terminal. A ratio that misses its target is marked with !.
    pub fn text(&self) -> String {
        let row = |name: &str, [time, kkt, peer, their_time, their_kkt, ratio, target]: [String; 7], mark| {
            let row = format!(
                "{name:<24} {time:>10} {kkt:>6}  {peer:<25} {their_time:>11} {their_kkt:>6} {ratio:>10}{mark} {target:>6}"
            );
            row.trim_end().to_owned()
        };
        let header = ["shrink", "KKT", "fastest peer", "time", "KKT", "ratio", "target"].map(String::from);
        let mut rows = vec![row("", header, ' ')];
        rows.extend(
            self.0.iter().map(|line| row(&line.name, line.figures(), if line.misses() { '!' } else { ' ' })),
        );
        rows.join("\n")
    }

    /// A page of the manual with this table in place of an earlier one, or else at its end.
    pub fn put_into(&self, page: &str) -> String {
        let (before, rest) = page.split_at(page.find(HEADER).unwrap_or(page.len()));
        let after: String = rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')).collect();
        format!("{before}{}{after}", self.markdown())
    }

    /// A ratio that misses its target is bold.
    fn markdown(&self) -> String {
        let mut table = format!("{HEADER}\n|{}\n", "---|".repeat(10));
        for line in &self.0 {
            let mut figures = line.figures();
            if line.misses() {
                figures[5] = format!("**{}**", figures[5]);
            }
            table +=
                &format!("| `{}` | {} | {} | {} |\n", line.name, line.job, line.data, figures.join(" | "));
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::report::Row;

    #[test]
    fn the_worst_ratio_comes_first_and_a_miss_is_bold() {
        let mark = |name, seconds, reused| Mark::of(name, &Row { seconds, reused, ..Row::default() });
        let line = |name: &str, rival| Line {
            name: name.into(),
            job: "job".into(),
            data: "data".into(),
            ours: mark("shrink", 2.0, false),
            rival,
            target: Some(2.0),
        };
        let lines = vec![
            line("alone", None),
            line("ahead", Some(mark("slow", 8.0, false))),
            line("behind", Some(mark("fast", 1.0, true))),
        ];
        let table = Summary::new(lines).markdown();
        let expected = [
            "| `behind` | job | data | 2.00 s |  | fast (reused) | 1.00 s |  | **0.500×** | 2× |",
            "| `ahead` | job | data | 2.00 s |  | slow | 8.00 s |  | 4.00× | 2× |",
            "| `alone` | job | data | 2.00 s |  |  |  |  |  | 2× |",
        ];
        assert_eq!(table.lines().skip(2).collect::<Vec<_>>(), expected);

        let page = |table: &str| format!("Before.\n\n{table}\nAfter.\n\n| another |\n");
        let empty = Summary::new(Vec::new());
        assert_eq!(empty.put_into(&page(&table)), page(&empty.markdown()));
    }
}
