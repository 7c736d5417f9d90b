//! PNG, the choice of format, and the report.

use resvg::usvg::roxmltree::{Document, ParsingOptions};
use shrink_plot::{Figure, Format, Report};

use crate::reader::Marks;

fn bars() -> Figure {
    Figure::shrinkage(&[3.0, 1.0], Some(1.0), Some(1)).unwrap()
}

#[test]
fn the_extension_chooses_the_format() {
    assert_eq!(bars().bytes(Format::of("a.b/plot.SVG").unwrap()), bars().svg().as_bytes());
    assert_eq!(bars().bytes(Format::of("plot.png").unwrap()), bars().png());
    for path in ["plot.pdf", "png", "plot.svg.gz"] {
        let message = Format::of(path).unwrap_err().to_string();
        assert!(message.contains(path) && message.contains(".svg or .png"));
    }
}

#[test]
fn the_png_shows_the_marks_and_text_of_the_svg_at_300_dpi() {
    let (figure, zoom) = (bars(), 300.0 / 96.0);
    let mut reader = png::Decoder::new(std::io::Cursor::new(figure.png())).read_info().unwrap();
    assert_eq!(reader.info().pixel_dims.unwrap().xppu, 11811);
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    let svg = figure.svg();
    let document = Document::parse(&svg).unwrap();
    let view: Vec<f64> = document
        .root_element()
        .attribute("viewBox")
        .unwrap()
        .split(' ')
        .map(|part| part.parse().unwrap())
        .collect();
    assert_eq!([frame.width, frame.height], [view[2], view[3]].map(|side| (side * zoom).ceil() as u32));
    let colour = |[x, y]: [f64; 2]| {
        let at = ((y - view[1]) * zoom) as usize * frame.line_size + 3 * ((x - view[0]) * zoom) as usize;
        format!("#{:02x}{:02x}{:02x}", pixels[at], pixels[at + 1], pixels[at + 2])
    };

    let ridge = &Marks::panels(&figure)[0];
    let place = |component: f64, factor: f64| [ridge.x().at(component), ridge.y().at(factor)];
    assert_eq!(colour(place(2.0, 0.49)), ridge.one("factors").colour);
    assert_eq!(colour(place(2.0, 0.51)), "#ffffff");
    let heading = ridge.one("heading");
    let across = (-100..100).map(|step| [heading.place()[0] + f64::from(step) / 2.0, heading.place()[1]]);
    assert!(across.filter(|&point| colour(point) == heading.colour).count() > 10, "the heading has letters");
}

#[test]
fn the_report_is_whole_and_keeps_text_as_text() {
    let hostile = "</title></pre></td><script>alert('x')</script><img src=x> &lt; \"é\"";
    let mut report = Report::new(hostile);
    report.command(hostile).heading(hostile).paragraph(hostile).figure(&bars()).figure(&bars());
    report.table([hostile, "value"], [vec![hostile, "-1.5e3"], vec!["bell\x07", "."], vec!["3"]]);
    let html = report.html();
    // The page is also well-formed XML, so a strict parser can vouch for its structure.
    let page =
        Document::parse_with_options(&html, ParsingOptions { allow_dtd: true, ..ParsingOptions::default() })
            .unwrap();
    let all = |tag: &'static str| page.descendants().filter(move |node| node.tag_name().name() == tag);
    for tag in ["title", "h1", "code", "h2", "p", "th", "td"] {
        assert_eq!(all(tag).next().unwrap().text(), Some(hostile), "{tag}");
    }
    assert_eq!(all("script").count() + all("img").count() + all("link").count(), 0);
    assert!(
        page.descendants()
            .all(|node| ["src", "href", "id"].into_iter().all(|name| !node.has_attribute(name)))
    );
    assert_eq!(
        [html.matches("url(").count(), html.matches("url(data:font/woff2").count(), all("svg").count()],
        [1, 1, 2]
    );

    let cells: Vec<_> =
        all("td").skip(1).map(|cell| (cell.text().unwrap(), cell.has_attribute("class"))).collect();
    assert_eq!(cells, [("-1.5e3", true), ("bell�", false), (".", true), ("3", false)]);
    assert_eq!(all("figcaption").nth(1).unwrap().text().unwrap(), format!("Figure 2. {}", bars().caption()));
}
