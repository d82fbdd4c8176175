//! Certificates and signing requests for tests and benchmarks. They have the fields and about the
//! size of Let's Encrypt's, with noise for keys and signatures: nothing here verifies one.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use certbudget::Time;

pub(crate) const HOUR: i64 = 3600;
pub(crate) const DAY: i64 = 24 * HOUR;
pub(crate) const BACKDATE: i64 = 3510;

#[derive(Clone, Debug)]
pub(crate) struct Cert {
    pub(crate) names: Vec<String>,
    pub(crate) not_before: i64,
    pub(crate) lifetime: i64,
    pub(crate) serial: u64,
    pub(crate) issuer: (&'static str, &'static str),
    pub(crate) ecdsa: bool,
    pub(crate) ca: bool,
}

fn tlv(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    let digits: Vec<u8> = length.to_be_bytes().into_iter().skip_while(|&byte| byte == 0).collect();
    let header =
        if length < 128 { vec![tag, length as u8] } else { [&[tag, 0x80 | digits.len() as u8], &*digits].concat() };
    [&[&*header], parts].concat().concat()
}

fn sequence(parts: &[&[u8]]) -> Vec<u8> {
    tlv(0x30, parts)
}

fn oid(arcs: &[u32]) -> Vec<u8> {
    let base128 = |arc: u32| {
        let places = (0..5).rev().filter(move |place| *place == 0 || arc >> (7 * place) > 0);
        places.map(move |place| (arc >> (7 * place)) as u8 & 0x7f | u8::from(place > 0) << 7)
    };
    tlv(6, &[&[arcs[0] * 40 + arcs[1]].iter().chain(&arcs[2..]).copied().flat_map(base128).collect::<Vec<u8>>()])
}

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let words = (1..).map(|nth: u64| {
        (seed ^ nth.wrapping_mul(0x9e37_79b9_7f4a_7c15)).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(31)
    });
    words.flat_map(u64::to_le_bytes).take(length).collect()
}

fn distinguished(parts: &[(u32, &str)]) -> Vec<u8> {
    let part =
        |&(kind, text): &(u32, &str)| tlv(0x31, &[&sequence(&[&oid(&[2, 5, 4, kind]), &tlv(12, &[text.as_bytes()])])]);
    sequence(&[&parts.iter().flat_map(part).collect::<Vec<u8>>()])
}

fn extension(id: &[u32], value: &[u8]) -> Vec<u8> {
    sequence(&[&oid(id), &tlv(4, &[value])])
}

fn alt_names(names: &[String]) -> Vec<u8> {
    let name = |name: &String| match name.parse() {
        Ok(IpAddr::V4(address)) => tlv(0x87, &[&address.octets()]),
        Ok(IpAddr::V6(address)) => tlv(0x87, &[&address.octets()]),
        Err(_) => tlv(if name.contains('@') { 0x81 } else { 0x82 }, &[name.as_bytes()]),
    };
    extension(&[2, 5, 29, 17], &sequence(&[&names.iter().flat_map(name).collect::<Vec<u8>>()]))
}

fn public_key(ecdsa: bool, seed: u64) -> Vec<u8> {
    if ecdsa {
        let curve = sequence(&[&oid(&[1, 2, 840, 10045, 2, 1]), &oid(&[1, 2, 840, 10045, 3, 1, 7])]);
        return sequence(&[&curve, &tlv(3, &[&[0, 4], &noise(seed, 64)])]);
    }
    let numbers = sequence(&[&tlv(2, &[&[0, 0xa5], &noise(seed, 255)]), &tlv(2, &[&[1, 0, 1]])]);
    sequence(&[&sequence(&[&oid(&[1, 2, 840, 113549, 1, 1, 1]), &[5, 0]]), &tlv(3, &[&[0], &numbers])])
}

fn algorithm() -> Vec<u8> {
    sequence(&[&oid(&[1, 2, 840, 113549, 1, 1, 11]), &[5, 0]])
}

fn signed(body: &[u8], seed: u64) -> Vec<u8> {
    sequence(&[body, &algorithm(), &tlv(3, &[&[0], &noise(!seed, 256)])])
}

fn time(unix: i64) -> Vec<u8> {
    let digits = Time::from_unix(unix).to_string().replace(['-', ':', 'T'], "");
    if ("1950".."2050").contains(&&*digits) {
        tlv(0x17, &[&digits.as_bytes()[2..]])
    } else {
        tlv(0x18, &[digits.as_bytes()])
    }
}

pub(crate) fn pem(label: &str, der: &[u8]) -> String {
    let lines: Vec<String> = der.chunks(48).map(|line| STANDARD.encode(line)).collect();
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}

pub(crate) fn private_key(seed: u64) -> String {
    pem("PRIVATE KEY", &sequence(&[&tlv(2, &[&[0]]), &algorithm(), &tlv(4, &[&noise(seed, 1190)])]))
}

pub(crate) fn request(common_name: &str, names: &[&str]) -> Vec<u8> {
    let names: Vec<String> = names.iter().map(|name| (*name).to_owned()).collect();
    let wanted = sequence(&[&oid(&[1, 2, 840, 113549, 1, 9, 14]), &tlv(0x31, &[&sequence(&[&alt_names(&names)])])]);
    let attributes = tlv(0xa0, &[if names.is_empty() { &[] } else { &wanted }]);
    signed(&sequence(&[&tlv(2, &[&[0]]), &distinguished(&[(3, common_name)]), &public_key(false, 1), &attributes]), 1)
}

impl Cert {
    /// A production certificate of 90 days, issued at `issued_at`.
    pub(crate) fn new(names: &str, issued_at: i64, serial: u64) -> Self {
        let (names, issuer) = (names.split(' ').map(str::to_owned).collect(), ("Let's Encrypt", "R13"));
        Self { names, not_before: issued_at - BACKDATE, lifetime: 90 * DAY, serial, issuer, ecdsa: false, ca: false }
    }

    pub(crate) fn intermediate() -> Self {
        let root = ("Internet Security Research Group", "ISRG Root X1");
        Self { ca: true, issuer: root, lifetime: 3000 * DAY, ..Self::new("R13", 1_710_000_000, 13) }
    }

    pub(crate) fn serial_hex(&self) -> String {
        format!("05{}{:016x}", "a7".repeat(9), self.serial)
    }

    pub(crate) fn der(&self) -> Vec<u8> {
        let url = |text: &str| tlv(0x86, &[text.as_bytes()]);
        let stamp = |nth: u64| {
            [&[0, 117, 0][..], &noise(nth, 40), &[0, 0, 4, 3, 0, 70], &noise(self.serial + nth, 70)].concat()
        };
        let extensions = [
            extension(&[2, 5, 29, 15], &tlv(3, &[&[5, 0xa0]])),
            extension(&[2, 5, 29, 37], &sequence(&[&oid(&[1, 3, 6, 1, 5, 5, 7, 3, 1])])),
            extension(&[2, 5, 29, 19], &sequence(&[if self.ca { &[1, 1, 0xff] } else { &[] }])),
            extension(&[2, 5, 29, 14], &tlv(4, &[&noise(self.serial, 20)])),
            extension(&[2, 5, 29, 35], &sequence(&[&tlv(0x80, &[&noise(13, 20)])])),
            extension(
                &[1, 3, 6, 1, 5, 5, 7, 1, 1],
                &sequence(&[&sequence(&[&oid(&[1, 3, 6, 1, 5, 5, 7, 48, 2]), &url("http://i.ca.example/")])]),
            ),
            if self.ca { Vec::new() } else { alt_names(&self.names) },
            extension(&[2, 5, 29, 32], &sequence(&[&sequence(&[&oid(&[2, 23, 140, 1, 2, 1])])])),
            extension(
                &[2, 5, 29, 31],
                &sequence(&[&sequence(&[&tlv(0xa0, &[&tlv(0xa0, &[&url("http://c.ca.example/1.crl")])])])]),
            ),
            extension(&[1, 3, 6, 1, 4, 1, 11129, 2, 4, 2], &tlv(4, &[&[0, 238], &stamp(1), &stamp(2)])),
        ];
        let body = sequence(&[
            &tlv(0xa0, &[&tlv(2, &[&[2]])]),
            &tlv(2, &[&[5], &[0xa7; 9], &self.serial.to_be_bytes()]),
            &algorithm(),
            &distinguished(&[(6, "US"), (10, self.issuer.0), (3, self.issuer.1)]),
            &sequence(&[&time(self.not_before), &time(self.not_before + self.lifetime - 1)]),
            &distinguished(&[(3, &self.names[0])]),
            &public_key(self.ecdsa, self.serial),
            &tlv(0xa3, &[&sequence(&[&extensions.concat()])]),
        ]);
        signed(&body, self.serial)
    }

    pub(crate) fn pem(&self) -> String {
        pem("CERTIFICATE", &self.der())
    }
}
