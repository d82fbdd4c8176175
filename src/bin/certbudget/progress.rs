//! A progress bar on a terminal, once reading has taken a second.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use certbudget::Reader;
use certbudget::frontend::inert;
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// Runs `read`, which may say what it is waiting for.
pub(crate) fn watch<T>(reader: &Reader<'_>, read: impl FnOnce(&dyn Fn(&str)) -> T) -> T {
    if !io::stderr().is_terminal() {
        return read(&|_| {});
    }
    let (sender, receiver) = mpsc::channel::<String>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let (start, mut bar, mut said) = (Instant::now(), None, None);
            loop {
                match receiver.recv_timeout(TICK) {
                    Ok(message) => said = Some(message),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                if start.elapsed() >= PATIENCE {
                    draw(bar.get_or_insert_with(new_bar), reader, said.as_deref());
                }
            }
            bar.inspect(ProgressBar::finish_and_clear);
        });
        // Dropping the sender, as this closure ends, stops the thread.
        read(&move |message| drop(sender.send(message.to_owned())))
    })
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} reading {bar:20} {wide_msg}");
    ProgressBar::new(1).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

fn draw(bar: &ProgressBar, reader: &Reader<'_>, said: Option<&str>) {
    let progress = reader.progress();
    let files =
        || format!("{} of {} files, {}", progress.files_read, progress.files_found, HumanBytes(progress.bytes_read));
    bar.set_length(progress.files_found.max(1) as u64);
    bar.set_position(progress.files_read as u64);
    bar.set_message(said.map_or_else(files, |said| inert(said).into_owned()));
    bar.tick();
}
