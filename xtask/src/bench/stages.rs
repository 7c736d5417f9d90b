//! Where a device's time went.

use std::fmt;

use shrink::Gpu;
use shrink_gpu::Tuning;

use super::three_digits;

/// Seconds by stage, summed over the calling threads.
#[derive(Clone, Copy)]
pub struct Stages {
    pub upload: f64,
    pub kernel: f64,
    pub read_back: f64,
}

impl Stages {
    /// Gives `work` a device that takes one stage at a time, since stages that overlap hide each other.
    pub fn of<T, E>(gpu: &Gpu, work: impl FnOnce(&Gpu) -> Result<T, E>) -> anyhow::Result<Self>
    where
        anyhow::Error: From<E>,
    {
        let before = gpu.timings();
        work(&gpu.tuned(Tuning { overlap: false, ..gpu.tuning() }).map_err(anyhow::Error::new)?)?;
        let after = gpu.timings();
        Ok(Self {
            upload: (after.upload - before.upload).as_secs_f64(),
            kernel: (after.kernel - before.kernel).as_secs_f64(),
            read_back: (after.read_back - before.read_back).as_secs_f64(),
        })
    }
}

impl fmt::Display for Stages {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [upload, kernel, read_back] = [self.upload, self.kernel, self.read_back].map(three_digits);
        write!(formatter, "upload {upload} s, kernel {kernel} s, read-back {read_back} s")
    }
}
