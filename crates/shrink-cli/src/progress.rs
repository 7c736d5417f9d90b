//! A progress bar on standard error, if that is a terminal and the work turns out to be long.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(700);
const FRAME: Duration = Duration::from_millis(100);

const BAR: &str = "{msg:10} {wide_bar} {percent:>3}% {elapsed:>4}";
const SPINNER: &str = "{msg:10} {spinner} {elapsed}";

/// Where the work says what it is doing, how much of that is done, and how much there is if that is known.
#[derive(Clone, Default)]
pub struct Gauge(Arc<Mutex<(&'static str, u64, u64)>>);

impl Gauge {
    pub fn set(&self, doing: &'static str, done: u64, total: u64) {
        if let Ok(mut state) = self.0.lock() {
            *state = (doing, done, total);
        }
    }
}

/// Draws a gauge until it is dropped, and then wipes it.
pub struct Progress {
    pub gauge: Gauge,
    drawer: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    pub fn start() -> Self {
        let gauge = Gauge::default();
        gauge.set("reading", 0, 0);
        let drawer = std::io::stderr().is_terminal().then(|| {
            let ((stop, stopped), gauge) = (mpsc::channel(), gauge.clone());
            let goes_on = move |wait| stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            (stop, std::thread::spawn(move || draw(&gauge, goes_on)))
        });
        Self { gauge, drawer }
    }
}

fn draw(gauge: &Gauge, goes_on: impl Fn(Duration) -> bool) {
    if !goes_on(PATIENCE) {
        return;
    }
    let [bar_style, spinner] =
        [BAR, SPINNER].map(|template| ProgressStyle::with_template(template).expect("the template is sound"));
    let bar = ProgressBar::new(u64::MAX).with_elapsed(PATIENCE);
    while let Ok((doing, done, total)) = gauge.0.lock().map(|state| *state) {
        bar.set_style(if total > 0 { &bar_style } else { &spinner }.clone());
        bar.set_message(doing);
        bar.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        });
        if !goes_on(FRAME) {
            break;
        }
    }
    bar.finish_and_clear();
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, drawer)) = self.drawer.take() {
            drop(stop);
            let _ = drawer.join();
        }
    }
}
