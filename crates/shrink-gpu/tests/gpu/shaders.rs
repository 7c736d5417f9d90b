use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use shrink_shaders::{Kernel, Tile};

/// Neither language has `f64` in wgpu, so only the `f32` form must translate.
#[test]
fn every_shader_translates_to_metal_and_hlsl() {
    let tiles = [(8, 4, 8), (8, 8, 8), (16, 8, 8), (16, 8, 16)].map(|(threads, cells, slab)| Tile {
        threads,
        cells,
        slab,
    });
    let products =
        tiles.into_iter().flat_map(|tile| [false, true].map(|picked| Kernel::Product { tile, picked }));
    for kernel in products.chain([Kernel::Descent, Kernel::Probe]) {
        let [_, (module, info)] =
            [(8, Capabilities::FLOAT64), (4, Capabilities::empty())].map(|(bytes, needs)| {
                let source = kernel.source(bytes);
                let module = naga::front::wgsl::parse_str(&source)
                    .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
                let info = Validator::new(ValidationFlags::all(), needs)
                    .validate(&module)
                    .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
                (module, info)
            });

        let options = msl::Options { lang_version: (2, 0), ..Default::default() };
        let (metal, entries) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
        assert!(entries.entry_point_names[0].is_ok() && metal.contains("kernel void"), "{kernel:?}");

        let (mut text, options, pipeline) = (String::new(), hlsl::Options::default(), Default::default());
        let entries = hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None).unwrap();
        assert!(entries.entry_point_names[0].is_ok() && text.contains("numthreads"), "{kernel:?}");
    }
}
