//! A model file on the first line, and a table below it. A file that loads is written back the same, and predicts.

#![no_main]

use shrink_fuzz::is_printable;
use shrink_io::{Input, Missing, ModelFile, Prediction, Scale, Source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (json, table) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').unwrap_or(0));
    let model = match ModelFile::from_json(&String::from_utf8_lossy(json)) {
        Ok(model) => model,
        Err(error) => return is_printable(&error),
    };
    assert_eq!(ModelFile::from_json(&model.to_json().unwrap()).unwrap(), model);
    for at in [None, Some("one_se"), Some("0.5")] {
        model.select(at).err().iter().for_each(is_printable);
    }
    let Ok(input) = Input::open(&[Source::Bytes { name: "table", bytes: table }], None) else { return };
    for (scale, id, missing) in [
        (Scale::Mean, None, None),
        (Scale::Class, Some("a"), None),
        (Scale::Link, Some("id"), Some(Missing::Drop)),
    ] {
        let prediction = Prediction { model: &model, saved: &model.models[0], scale, id, missing };
        match prediction.write_csv(&input, &mut Vec::new()) {
            Ok(notices) => notices.iter().for_each(is_printable),
            Err(error) => is_printable(&error),
        }
    }
});
