//! SVG into PNG. There is one drawing, so the two formats cannot disagree.

use std::sync::LazyLock;

use resvg::tiny_skia::{Color, Pixmap, Transform};
use resvg::usvg::{Font, FontData, FontKey, FontResolver, FontdbResolver, Options, Resolvers, Tree, fontdb};

use crate::draw::text::FONT;

const DOTS_PER_INCH: f32 = 300.0;
const UNITS_PER_INCH: f32 = 96.0;

const BUNDLED: FontKey = FontKey(0);

/// The bundled font and then the system's, which are not read until a name holds a letter that the first lacks.
static ALL_FONTS: LazyLock<FontdbResolver> = LazyLock::new(|| {
    FontdbResolver::new(|| {
        let mut fonts = fontdb::Database::new();
        fonts.load_font_data(FONT.to_vec());
        fonts.load_system_fonts();
        // The resolver takes the first face that has the letter, whatever its style.
        let plain = |face: &fontdb::FaceInfo| {
            face.style == fontdb::Style::Normal && (300..=500).contains(&face.weight.0)
        };
        let others: Vec<fontdb::ID> = fonts.faces().filter(|face| !plain(face)).map(|face| face.id).collect();
        others.into_iter().for_each(|face| fonts.remove_face(face));
        fonts
    })
});

struct Fonts;

impl FontResolver for Fonts {
    fn select_font(&self, _: &Font) -> Option<FontKey> {
        Some(BUNDLED)
    }

    fn select_fallback(&self, letter: char, font: &Font, used: &[FontKey]) -> Option<FontKey> {
        ALL_FONTS.select_fallback(letter, font, used)
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        if key == BUNDLED { Some(FontData::new(FONT, 0)) } else { ALL_FONTS.load(key) }
    }
}

pub fn png(svg: &str) -> Vec<u8> {
    let resolvers = Resolvers { font: &Fonts, ..Resolvers::default() };
    let tree = Tree::from_str(svg, &Options::default(), &resolvers).expect("all text in a figure is escaped");
    let zoom = DOTS_PER_INCH / UNITS_PER_INCH;
    let [width, height] = [tree.size().width(), tree.size().height()].map(|side| (side * zoom).ceil() as u32);
    let mut pixmap = Pixmap::new(width, height).expect("a figure has a bounded size");
    pixmap.fill(Color::WHITE);
    resvg::render(&tree, Transform::from_scale(zoom, zoom), &mut pixmap.as_mut());
    encode(&pixmap).expect("writing to memory cannot fail")
}

/// Without the alpha channel, which journals refuse, and with the resolution, which sets the size on paper.
fn encode(pixmap: &Pixmap) -> Result<Vec<u8>, png::EncodingError> {
    let pixels = pixmap.data().as_chunks().0;
    let pixels: Vec<[u8; 3]> = pixels.iter().map(|&[red, green, blue, _]| [red, green, blue]).collect();
    let per_metre = (DOTS_PER_INCH / 0.0254).round() as u32;
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, pixmap.width(), pixmap.height());
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_pixel_dims(Some(png::PixelDimensions {
        xppu: per_metre,
        yppu: per_metre,
        unit: png::Unit::Meter,
    }));
    encoder.set_deflate_compression(png::DeflateCompression::Level(2));
    encoder.set_filter(png::Filter::Up);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;
    Ok(bytes)
}
