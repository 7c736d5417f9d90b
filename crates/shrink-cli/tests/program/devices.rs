//! `shrink devices`, and the choice of a backend.

use crate::run::{CREDIT, adapter, assert_has, assert_refused, command, succeed};

#[test]
fn a_listed_adapter_is_chosen_by_part_of_its_name() {
    let Some(adapter) = adapter(false) else { return };
    assert_has(&succeed(&mut command("devices")).0, &[&adapter.name]);
    let part: String = adapter.name.chars().take(6).collect();
    let (table, _) = succeed(command(&format!("fit {CREDIT} --lambda 10 --device")).arg(part));
    assert_has(&table, &[&format!("on {}", adapter.name)]);
    assert_refused(&format!("fit {CREDIT} --device no-such-card"), &["no-such-card", "shrink devices"]);
}

#[test]
fn the_cpu_has_no_use_for_a_device() {
    assert_refused(&format!("fit {CREDIT} --backend cpu --device any"), &["--device", "--backend cpu"]);
}

/// Only on Linux is Vulkan the sole way to an adapter.
#[cfg(target_os = "linux")]
#[test]
fn without_a_driver_only_the_gpu_backend_is_refused() {
    let bare = |line: &str| {
        let mut command = command(line);
        command.envs(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, "no-such-driver.json")));
        command
    };
    let message = crate::run::refuse(&mut bare(&format!("cv {CREDIT} --backend gpu")));
    assert_has(&message, &["no GPU is available", "--backend"]);
    assert_has(&succeed(&mut bare(&format!("cv {CREDIT}"))).0, &["on cpu"]);
    assert_has(&succeed(&mut bare("devices")).0, &["No graphics adapter"]);
}
