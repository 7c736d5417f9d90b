//! Text or svmlight, in files that are parted by form feeds. The first byte chooses the roles of the columns.
//!
//! What is read must be a sound problem, come out the same as a stream, and be encoded alike for a prediction.

#![no_main]

use shrink::{Family, Linear};
use shrink_fuzz::is_printable;
use shrink_io::{Dataset, Input, Missing, ModelFile, Prediction, Roles, Saved, Scale, Source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((choices, text)) = bytes.split_first() else { return };
    let named = |bit: u8, name: &str| (choices >> bit & 1 == 1).then(|| name.to_owned());
    let roles = Roles {
        targets: if text.contains(&b':') && !text.contains(&b'y') { vec![] } else { vec!["y".into()] },
        missing: [Missing::Refuse, Missing::Drop, Missing::Mean, Missing::Mean][usize::from(choices & 3)],
        classes: choices & 4 > 0,
        weights: named(3, if text.contains(&b'w') { "w" } else { "x1" }),
        label: named(4, "b"),
        categorical: named(5, "a").into_iter().collect(),
        drop: named(6, "id").into_iter().collect(),
        ..Roles::default()
    };
    let sources: Vec<_> =
        text.splitn(3, |&byte| byte == 0x0c).map(|bytes| Source::Bytes { name: "t", bytes }).collect();
    let Ok(input) = Input::open(&sources, None) else { return };
    match input.read(&roles) {
        Ok(data) => check(&input, &roles, &data),
        Err(error) => is_printable(&error),
    }
});

fn check(input: &Input, roles: &Roles, data: &Dataset) {
    data.notices.iter().for_each(is_printable);
    let width = data.encoding.width();
    assert_eq!(data.problem().unwrap().x().rows(), data.rows);
    assert_eq!(data.x.matrix().columns(), width);
    let factors = (0..width.min(50)).map(|j| (j, 1.0 / (100.0 + j as f64))).collect();
    let linear = Linear::new(width, [(0.0, factors)]).unwrap();
    let links = linear.predict(data.x.matrix()).unwrap();

    let stream = |stream: &dyn shrink::Stream, _: &_| -> shrink_io::Result<_> {
        let mut links = Vec::new();
        stream.replay(&mut |chunk| linear.predict(chunk.problem.x()).map(|more| links.extend(more)))?;
        Ok(links)
    };
    let (streamed, schema) = input.stream(roles).unwrap().run(stream).unwrap();
    assert_eq!((&streamed, &schema), (&links, &data.schema));

    // A fit leaves out rows for the sake of columns that a prediction never reads.
    if roles.classes || roles.weights.is_some() || roles.missing != Missing::Refuse {
        return;
    }
    let saved = Saved { at: 0.0, details: Default::default(), linear };
    let model = ModelFile::new(data, Family::Gaussian, "lambda", vec![saved]);
    let model = ModelFile::from_json(&model.to_json().unwrap()).unwrap();
    let prediction =
        Prediction { model: &model, saved: &model.models[0], scale: Scale::Link, id: None, missing: None };
    let mut predicted = Vec::new();
    let done = prediction.for_each(input, |batch| {
        predicted.extend(batch.values);
        Ok(())
    });
    if done.is_ok() {
        assert_eq!(predicted, links);
    }
}
