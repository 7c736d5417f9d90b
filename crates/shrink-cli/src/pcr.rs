#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: &Arguments) -> anyhow::Result<String> {
    anyhow::bail!("not written yet")
}
