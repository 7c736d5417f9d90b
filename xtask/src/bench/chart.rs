//! The ratios as a bar chart in SVG. Bars start from 1× on a log scale, so a loss points the other way.

use std::io;

use quick_xml::Writer;
use quick_xml::events::BytesText;

use super::summary::Line;

const WIDTH: f64 = 760.0;
/// The left and right ends of the scale.
const SPAN: [f64; 2] = [170.0, 600.0];
const TOP: f64 = 62.0;
const PITCH: f64 = 18.0;
const INK: &str = "#222222";
const RULE: &str = "#dddddd";
const MET: &str = "#0072b2";
const MISSED: &str = "#d55e00";

type Svg = Writer<Vec<u8>>;

/// A bar for each of `lines` that has a ratio.
pub fn draw(lines: &[Line]) -> io::Result<Vec<u8>> {
    let bars: Vec<_> = lines.iter().filter_map(|line| Some((line, line.ratio()?))).collect();
    let height = (TOP + PITCH * (bars.len() + 1) as f64).to_string();
    let mut svg = Writer::new_with_indent(Vec::new(), b' ', 1);
    svg.create_element("svg")
        .with_attributes([
            ("xmlns", "http://www.w3.org/2000/svg"),
            ("width", &WIDTH.to_string()),
            ("height", &height),
        ])
        .with_attributes([
            ("font-family", "Arial, Helvetica, sans-serif"),
            ("font-size", "12"),
            ("fill", INK),
        ])
        .write_inner_content(|svg| body(svg, &bars))?;
    Ok(svg.into_inner())
}

fn body(svg: &mut Svg, bars: &[(&Line, f64)]) -> io::Result<()> {
    let values = bars.iter().flat_map(|&(line, ratio)| [ratio, line.target.unwrap_or(1.0)]);
    let (least, most) =
        values.fold((1.0f64, 10.0f64), |(least, most), value| (least.min(value), most.max(value)));
    let x = |ratio: f64| SPAN[0] + (SPAN[1] - SPAN[0]) * (ratio / least).ln() / (most / least).ln();
    let depth = PITCH * bars.len() as f64;

    block(svg, [0.0, WIDTH], [0.0, TOP + depth + PITCH], "white")?;
    text(svg, [WIDTH / 2.0, 18.0], "middle", "The fastest peer's time over shrink's")?;
    text(svg, [WIDTH / 2.0, 34.0], "middle", "A black tick is the target; orange bars miss it")?;
    for tick in (-3..=4).flat_map(|power| [1.0, 3.0].map(|digit| digit * 1e4 / 10f64.powi(4 - power))) {
        if (least..=most).contains(&tick) {
            block(
                svg,
                [x(tick) - 0.5, x(tick) + 0.5],
                [TOP, TOP + depth],
                if tick == 1.0 { INK } else { RULE },
            )?;
            text(svg, [x(tick), TOP - 6.0], "middle", &format!("{tick}×"))?;
        }
    }
    for (at, &(line, ratio)) in bars.iter().enumerate() {
        let y = TOP + PITCH * (at as f64 + 0.5);
        let colour = if line.misses() { MISSED } else { MET };
        block(svg, [x(ratio.min(1.0)), x(ratio.max(1.0))], [y - 5.0, y + 5.0], colour)?;
        if let Some(target) = line.target {
            block(svg, [x(target) - 1.0, x(target) + 1.0], [y - 7.0, y + 7.0], INK)?;
        }
        let peer = line.rival.map_or("", |rival| rival.name);
        text(svg, [SPAN[0] - 12.0, y + 4.0], "end", &line.name)?;
        text(svg, [SPAN[1] + 12.0, y + 4.0], "start", &format!("{} {peer}", line.about_ratio()))?;
    }
    Ok(())
}

fn block(svg: &mut Svg, [left, right]: [f64; 2], [top, bottom]: [f64; 2], fill: &str) -> io::Result<()> {
    let outline = format!("M{left:.1} {top:.1}H{right:.1}V{bottom:.1}H{left:.1}Z");
    svg.create_element("path").with_attributes([("d", outline.as_str()), ("fill", fill)]).write_empty()?;
    Ok(())
}

fn text(svg: &mut Svg, at: [f64; 2], anchor: &str, words: &str) -> io::Result<()> {
    let [x, y] = at.map(|value| format!("{value:.1}"));
    svg.create_element("text")
        .with_attributes([("x", x.as_str()), ("y", &y), ("text-anchor", anchor)])
        .write_text_content(BytesText::new(words))?;
    Ok(())
}
