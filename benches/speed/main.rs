//! `cargo bench` measures certbudget beside its peers. `cargo bench -- wide` times every command and
//! format on inputs of many shapes, and `cargo bench -- huge` audits ten million certificates.
//! `docs/performance.md` has the figures and what the peers need.
#![allow(clippy::print_stdout, reason = "the figures are the output")]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/it/support/der.rs"]
mod der;
mod generate;
mod measure;
mod peers;
mod wide;

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        ["plain-loop", path] => peers::plain_loop(path.as_ref()),
        ["wide", "--bench"] => wide::run(""),
        ["wide", filter, "--bench"] => wide::run(filter),
        ["huge", "--bench"] => wide::huge(),
        ["--bench"] => peers::run(""),
        [filter, "--bench"] => peers::run(filter),
        // `cargo test --all-targets` runs this too, unoptimised.
        _ => {}
    }
}
