//! Inputs, made once under `target/tmp` and the same on every machine.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use certbudget::Time;

use crate::der::{Cert, DAY, private_key};
use crate::measure::NOW;

pub(crate) const LIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/public_suffix_list.dat");

static RULES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let is_plain = |line: &&str| line.is_ascii() && line.starts_with(|c: char| c.is_ascii_alphanumeric());
    fs::read_to_string(LIST).unwrap().lines().filter(is_plain).map(str::to_owned).collect()
});

pub(crate) fn random(seed: usize, stream: u64) -> usize {
    let mixed = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ stream.wrapping_mul(0xd6e8_feb8_6659_fd93);
    ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 24) as usize
}

/// About half under com, a third under other common suffixes, and the rest under any rule of the list.
pub(crate) fn domain(nth: usize) -> String {
    const COMMON: [&str; 12] =
        ["net", "org", "de", "io", "nl", "fr", "dev", "co.uk", "com.br", "com.au", "co.jp", "github.io"];
    let suffix = match random(nth, 1) % 100 {
        0..50 => "com",
        50..88 => COMMON[random(nth, 2) % COMMON.len()],
        _ => &RULES[random(nth, 2) % RULES.len()],
    };
    let letters = (0..random(nth, 3) % 11).map(|place| char::from(b'a' + (random(nth, 4 + place as u64) % 26) as u8));
    format!("{}{nth:x}.{suffix}", letters.collect::<String>())
}

/// The nth of so many names, four to a domain and scattered.
pub(crate) fn mixed_name(nth: usize, total: usize) -> String {
    let scattered = nth * 7919 % total;
    format!("{}{}", ["", "www.", "api.", "shop.eu-west."][scattered % 4], domain(scattered / 4))
}

/// Issued within the last 80 days.
pub(crate) fn certificate(names: &str, nth: usize) -> Cert {
    Cert::new(names, NOW.parse::<Time>().unwrap().unix() - random(nth, 20) as i64 % (80 * DAY), nth as u64)
}

/// Makes a file or folder unless an earlier run did.
pub(crate) fn cached(name: &str, make: impl FnOnce(&Path)) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("speed");
    let (path, unfinished) = (folder.join(name), folder.join("unfinished"));
    if !path.exists() {
        fs::create_dir_all(&folder).unwrap();
        let _ = fs::remove_dir_all(&unfinished).or_else(|_| fs::remove_file(&unfinished));
        make(&unfinished);
        fs::rename(&unfinished, &path).unwrap();
    }
    path
}

pub(crate) fn file(name: &str, parts: impl Iterator<Item = String>) -> PathBuf {
    cached(name, |path| {
        let mut out = BufWriter::new(File::create(path).unwrap());
        parts.for_each(|part| out.write_all(part.as_bytes()).unwrap());
        out.flush().unwrap();
    })
}

pub(crate) fn site(nth: usize) -> Cert {
    certificate(&format!("{0} www.{0}", domain(nth)), nth)
}

/// One fullchain file for each site, at the path that `place` gives it.
pub(crate) fn fullchains(name: &str, total: usize, place: fn(usize) -> String) -> PathBuf {
    cached(name, |root| {
        let chain = Cert::intermediate().pem();
        for nth in 0..total {
            let path = root.join(place(nth));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, site(nth).pem() + &chain).unwrap();
        }
    })
}

/// `live/` and `archive/` as certbot leaves them after one issuance each.
pub(crate) fn certbot(total: usize) -> PathBuf {
    cached(&format!("certbot-{total}"), |root| {
        let chain = Cert::intermediate().pem();
        for nth in 0..total {
            let (name, leaf) = (domain(nth), site(nth).pem());
            let (archive, live) = (root.join("archive").join(&name), root.join("live").join(&name));
            [&archive, &live].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
            let files = [
                ("fullchain", leaf.clone() + &chain),
                ("cert", leaf),
                ("chain", chain.clone()),
                ("privkey", private_key(nth as u64)),
            ];
            for (kind, content) in files {
                fs::write(archive.join(format!("{kind}1.pem")), &content).unwrap();
                #[cfg(unix)]
                std::os::unix::fs::symlink(
                    format!("../../archive/{name}/{kind}1.pem"),
                    live.join(format!("{kind}.pem")),
                )
                .unwrap();
            }
        }
    })
}
