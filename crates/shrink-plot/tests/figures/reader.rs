//! Reads a figure back as a person would: values come from the places of marks against the labels of the ticks.

use resvg::usvg::roxmltree::{Document, Node};
use resvg::usvg::{self, FontdbResolver, Resolvers, Tree};
use shrink_plot::Figure;

pub type Point = [f64; 2];

/// An element of the SVG that has a class.
#[derive(Clone, Debug)]
pub struct Mark {
    class: String,
    pub colour: String,
    pub text: String,
    /// The lines of a path, the centres of circles, or the place of a text. A rectangle is two opposite corners.
    pub lines: Vec<Vec<Point>>,
}

impl Mark {
    fn read(node: Node) -> Option<Self> {
        let place =
            |node: Node, names: [&str; 2]| names.map(|name| node.attribute(name).unwrap().parse().unwrap());
        let line = |data: &str| {
            let numbers = data.split([' ', 'H', 'V', 'z']).filter(|part| !part.is_empty());
            numbers.map(|number| number.parse().unwrap()).collect::<Vec<f64>>().as_chunks().0.to_vec()
        };
        let class = node.attribute("class")?.to_owned();
        let lines = match node.tag_name().name() {
            "path" => node.attribute("d").unwrap().split('M').skip(1).map(line).collect(),
            "text" => vec![vec![place(node, ["x", "y"])]],
            _ if class == "panel" => return None,
            _ => vec![node.children().map(|circle| place(circle, ["cx", "cy"])).collect()],
        };
        let colour = node.attribute("stroke").or(node.attribute("fill"))?.to_owned();
        let text = node.descendants().filter(Node::is_text).filter_map(|part| part.text()).collect();
        Some(Self { class, colour, text, lines })
    }

    pub fn place(&self) -> Point {
        self.lines[0][0]
    }
}

/// The marks of one panel, or of a whole figure.
pub struct Marks(Vec<Mark>);

impl Marks {
    pub fn of(figure: &Figure) -> Self {
        Self::under(Document::parse(&figure.svg()).unwrap().root())
    }

    pub fn panels(figure: &Figure) -> Vec<Self> {
        let svg = figure.svg();
        let document = Document::parse(&svg).unwrap();
        document
            .descendants()
            .filter(|node| node.attribute("class") == Some("panel"))
            .map(Self::under)
            .collect()
    }

    fn under(node: Node) -> Self {
        Self(node.descendants().filter_map(Mark::read).collect())
    }

    pub fn all(&self, class: &str) -> Vec<&Mark> {
        self.0.iter().filter(|mark| mark.class == class).collect()
    }

    #[track_caller]
    pub fn one(&self, class: &str) -> &Mark {
        let all = self.all(class);
        assert_eq!(all.len(), 1, "marks of class {class}");
        all[0]
    }

    pub fn texts(&self, class: &str) -> Vec<&str> {
        self.all(class).into_iter().map(|mark| mark.text.as_str()).collect()
    }

    /// The line that has the colour of a name.
    pub fn line_named(&self, name: &str) -> &[Point] {
        let label = self.all("name").into_iter().find(|mark| mark.text == name).unwrap();
        self.line_coloured(&label.colour)
    }

    pub fn line_coloured(&self, colour: &str) -> &[Point] {
        &self.all("path").into_iter().find(|mark| mark.colour == colour).unwrap().lines[0]
    }

    pub fn x(&self) -> Axis {
        self.axis(0, "x-tick", "x-title")
    }

    pub fn y(&self) -> Axis {
        self.axis(1, "y-tick", "y-title")
    }

    /// Takes the outermost ticks as the measure, and checks the others by it.
    fn axis(&self, side: usize, tick: &str, title: &str) -> Axis {
        let log = self.one(title).text.contains("log scale");
        let ticks = self.all(tick).into_iter().map(|tick| (number(&tick.text), tick.place()[side]));
        let (zero, ticks): (Vec<_>, Vec<_>) = ticks.partition(|tick| log && tick.0 == 0.0);
        assert!(ticks.len() >= 2, "too few of {tick}");
        let axis =
            Axis { log, zero: zero.first().map(|tick| tick.1), ends: [ticks[0], ticks[ticks.len() - 1]] };
        ticks.into_iter().for_each(|(value, place)| assert_at(place, axis.at(value)));
        axis
    }
}

pub struct Axis {
    log: bool,
    zero: Option<f64>,
    ends: [(f64, f64); 2],
}

impl Axis {
    pub fn at(&self, value: f64) -> f64 {
        if self.log && value == 0.0 {
            return self.zero.expect("a tick for 0");
        }
        let [(low, start), (high, end)] = self.ends;
        let [low, high, value] = [low, high, value].map(|value| if self.log { value.ln() } else { value });
        start + (end - start) * ((value - low) / (high - low))
    }
}

/// Reads "−2.5", "1,000", "10⁻⁶" and "2×10⁷".
pub fn number(label: &str) -> f64 {
    let lower = |sign| "⁰¹²³⁴⁵⁶⁷⁸⁹⁻−".chars().zip("0123456789--".chars()).find(|pair| pair.0 == sign);
    let plain: String = label
        .chars()
        .filter(|&sign| sign != ',')
        .map(|sign| lower(sign).map_or(sign, |pair| pair.1))
        .collect();
    let bare_power = label.ends_with(|sign: char| !sign.is_ascii()) && !label.contains('×');
    if bare_power { plain.replacen("10", "1e", 1) } else { plain.replace("×10", "e") }.parse().unwrap()
}

/// Coordinates are written to a tenth of a pixel, those of the ticks too, and lines may stray by 0.15.
const TOLERANCE: f64 = 0.35;

#[track_caller]
pub fn assert_at(drawn: f64, expected: f64) {
    assert!((drawn - expected).abs() <= TOLERANCE, "drawn at {drawn}, expected at {expected}");
}

#[track_caller]
pub fn assert_points(drawn: &[Point], expected: impl IntoIterator<Item = Point>) {
    let expected: Vec<Point> = expected.into_iter().collect();
    assert_eq!(drawn.len(), expected.len());
    drawn.as_flattened().iter().zip(expected.as_flattened()).for_each(|(&a, &b)| assert_at(a, b));
}

/// The distance from a point to a line.
pub fn distance(line: &[Point], [x, y]: Point) -> f64 {
    let to_segment = |ends: &[Point]| {
        let (run, rise) = (ends[1][0] - ends[0][0], ends[1][1] - ends[0][1]);
        let share = (((x - ends[0][0]) * run + (y - ends[0][1]) * rise) / (run * run + rise * rise + 1e-12))
            .clamp(0.0, 1.0);
        (ends[0][0] + share * run - x).hypot(ends[0][1] + share * rise - y)
    };
    line.windows(2).map(to_segment).fold(f64::INFINITY, f64::min)
}

#[track_caller]
pub fn assert_through(line: &[Point], points: impl IntoIterator<Item = Point>) {
    for point in points {
        assert!(distance(line, point) <= TOLERANCE, "{point:?} is not on {line:?}");
    }
}

/// Sets the text in the bundled font, and checks that none overlaps another or leaves the picture.
pub fn assert_legible(name: &str, figure: &Figure) {
    fn gather(group: &usvg::Group, texts: &mut Vec<(String, usvg::Rect)>) {
        for node in group.children() {
            match node {
                usvg::Node::Group(group) => gather(group, texts),
                usvg::Node::Text(text) => {
                    texts.push((text.chunks()[0].text().to_owned(), text.abs_bounding_box()))
                }
                _ => {}
            }
        }
    }
    let font = FontdbResolver::new(|| {
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_font_data(include_bytes!("../../font/Arimo.ttf").to_vec());
        fonts
    });
    let svg = figure.svg();
    let tree =
        Tree::from_str(&svg, &usvg::Options::default(), &Resolvers { font: &font, ..Resolvers::default() })
            .unwrap();
    let mut texts = Vec::new();
    gather(tree.root(), &mut texts);
    assert!(texts.len() >= 3, "{name} has too little text");
    for (index, (text, a)) in texts.iter().enumerate() {
        assert!(!text.contains("NaN") && !text.contains("inf"), "{name} shows {text}");
        let inside = a.left() >= 0.0
            && a.top() >= 0.0
            && a.right() <= tree.size().width()
            && a.bottom() <= tree.size().height();
        assert!(inside, "{name} cuts off {text}");
        for (other, b) in &texts[..index] {
            let overlaps = a.intersect(b).is_some_and(|both| both.width().min(both.height()) > 0.5);
            assert!(!overlaps, "in {name}, {text} overlaps {other}");
        }
    }
}
