//! `shrink devices`.

use shrink_front::{Cell, Table};

pub fn list() -> String {
    let adapters = shrink::adapters();
    if adapters.is_empty() {
        return "No graphics adapter was found, so all work runs on the CPU.\n".to_owned();
    }
    let row = |adapter: shrink::Adapter| {
        let (kind, f64) =
            (format!("{:?}", adapter.kind).to_lowercase(), if adapter.has_f64 { "yes" } else { "no" });
        [adapter.name, adapter.api.to_string(), kind, f64.to_owned()].map(Cell::Text).into()
    };
    Table::new(["adapter", "API", "kind", "f64"], 4, adapters.into_iter().map(row)).text()
}
