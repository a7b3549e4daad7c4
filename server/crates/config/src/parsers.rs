//! From a setting's text to its value. An error finishes "X is TEXT, but …".

use std::convert::Infallible;
use std::fmt::Display;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use choir_api::format::binary_bytes;
use choir_api::{PRESETS, Tier};
use choir_gate::Pattern;
use ipnet::IpNet;
use url::{Host, Url};

pub fn any<T: for<'a> From<&'a str>>(text: &str) -> Result<T, Infallible> {
    Ok(text.into())
}

/// `expected` finishes "it must be …".
pub fn parsed<T: FromStr>(expected: &str) -> impl Fn(&str) -> Result<T, String> {
    move |text| text.parse().map_err(|_| format!("it must be {expected}"))
}

pub fn count<T: FromStr + PartialOrd + Default>(text: &str) -> Result<T, &'static str> {
    text.parse()
        .ok()
        .filter(|count| *count > T::default())
        .ok_or("it must be a whole number above 0")
}

pub fn number<T: FromStr + PartialOrd + Display>(
    range: RangeInclusive<T>,
) -> impl Fn(&str) -> Result<T, String> {
    move |text| {
        let refusal =
            format!("it must be a whole number from {} to {}", range.start(), range.end());
        text.parse().ok().filter(|number| range.contains(number)).ok_or(refusal)
    }
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    count(text).map(|seconds: u32| Duration::from_secs(seconds.into()))
}

pub fn seconds_in(range: RangeInclusive<u64>) -> impl Fn(&str) -> Result<Duration, String> {
    let number = number(range);
    move |text| number(text).map(Duration::from_secs)
}

pub fn seconds_from(least: u64) -> impl Fn(&str) -> Result<Duration, String> {
    move |text| {
        let refusal = format!("it must be a whole number, and at least {least}");
        seconds(text).ok().filter(|time| time.as_secs() >= least).ok_or(refusal)
    }
}

pub fn bytes_from(least: u64) -> impl Fn(&str) -> Result<u64, String> {
    move |text| {
        let refusal =
            format!("it must be a size such as 512M or 4G, and at least {}", binary_bytes(least));
        size(text).filter(|bytes| *bytes >= least).ok_or(refusal)
    }
}

/// In powers of 1,024, however the unit is spelt.
fn size(text: &str) -> Option<u64> {
    let text = text.to_uppercase();
    let (number, unit) = text.split_at(
        text.find(|character: char| character.is_ascii_alphabetic()).unwrap_or(text.len()),
    );
    let power = ["", "K", "M", "G", "T"]
        .iter()
        .position(|known| *known == unit.trim_end_matches('B').trim_end_matches('I'))?;
    let bytes = number.trim().parse::<f64>().ok()? * 1024_f64.powi(power as i32);
    (0.0..1e18).contains(&bytes).then_some(bytes as u64)
}

pub fn dollars(text: &str) -> Result<f64, &'static str> {
    let cap = text.parse().ok().filter(|cap: &f64| cap.is_normal() && *cap > 0.0);
    cap.ok_or("it must be a number of US dollars above 0")
}

pub fn price(text: &str) -> Result<f64, &'static str> {
    text.parse().or(Err("it must be a number of US dollars for a million tokens"))
}

pub fn one_of<T: Copy, const N: usize>(
    choices: [(&'static str, T); N],
) -> impl Fn(&str) -> Result<T, String> {
    move |text| {
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        let names = choices.map(|(name, _)| name).join(" or ");
        chosen.map(|(_, value)| *value).ok_or(format!("it must be {names}"))
    }
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ' ']).filter(|item| !item.is_empty())
}

fn pattern(text: &str) -> Result<Pattern, String> {
    text.parse()
        .map_err(|error: choir_gate::BadHost| error.to_string().trim_end_matches('.').into())
}

pub fn patterns(text: &str) -> Result<Vec<Pattern>, String> {
    items(text).map(pattern).collect()
}

pub fn presets_and_hosts(text: &str) -> Result<(Vec<String>, Vec<String>), String> {
    let (presets, hosts): (Vec<&str>, Vec<&str>) =
        items(text).partition(|item| !item.contains(['.', ':']));
    let known: Vec<&str> = PRESETS.iter().map(|preset| preset.id).collect();
    if let Some(unknown) = presets.iter().find(|id| !known.contains(id)) {
        return Err(format!("{unknown} is none of the presets {}", known.join(", ")));
    }
    let hosts = hosts
        .into_iter()
        .map(|host| Ok(pattern(host)?.to_string()))
        .collect::<Result<_, String>>()?;
    Ok((presets.into_iter().map(Into::into).collect(), hosts))
}

pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or("it must be an address and a port, such as 127.0.0.1:9090")
}

pub fn origin(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = url.ok_or("it must be a URL, such as https://choir.example.com")?;
    if url.as_str() != format!("{}/", url.origin().ascii_serialization()) {
        return Err("it must have no path: Choir needs a host name of its own");
    }
    // Browsers make passkeys for names only.
    if matches!(url.host(), Some(Host::Ipv4(ip)) if ip.is_loopback()) {
        url.set_host(Some("localhost")).or(Err("its host cannot be used"))?;
    }
    Ok(url)
}

pub fn database_url(text: &str) -> Result<String, &'static str> {
    let is_postgres =
        Url::parse(text).is_ok_and(|url| ["postgres", "postgresql"].contains(&url.scheme()));
    is_postgres.then(|| text.into()).ok_or("it must be a URL such as postgres://USER:PASSWORD@HOST/DATABASE. Leave it out to use SQLite")
}

pub fn nats_urls(text: &str) -> Result<Vec<Url>, &'static str> {
    let one = |text: &str| {
        let url =
            Url::parse(&if text.contains("://") { text.into() } else { format!("nats://{text}") })
                .ok()?;
        (["nats", "tls"].contains(&url.scheme()) && url.has_host()).then_some(url)
    };
    text.split(',')
        .map(str::trim)
        .map(one)
        .collect::<Option<_>>()
        .ok_or("it must list URLs such as nats://HOST:4222 or tls://HOST:4222")
}

/// With no slash at its end.
pub fn base_url(example: &str) -> impl Fn(&str) -> Result<String, String> {
    move |text| {
        let is_web = Url::parse(text).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
        is_web
            .then(|| text.trim_end_matches('/').to_owned())
            .ok_or(format!("it must be a URL, such as {example}"))
    }
}

pub fn site(text: &str) -> Result<Url, &'static str> {
    Url::parse(text).ok().filter(|url| url.path() == "/").ok_or("it must be a URL with no path")
}

pub fn socket(text: &str) -> Result<String, &'static str> {
    let has_port = text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    (text.starts_with('/') || has_port)
        .then(|| text.into())
        .ok_or("it must be a socket's full path, or HOST:PORT")
}

pub fn networks(text: &str) -> Result<Vec<IpNet>, &'static str> {
    let network = |text: &str| text.parse().or(text.parse::<IpAddr>().map(IpNet::from));
    let all: Result<_, _> = text.split(',').map(str::trim).map(network).collect();
    all.or(Err("it must list addresses or networks, such as 127.0.0.1 or 10.0.0.0/8"))
}

pub fn host_name(text: &str) -> Result<String, &'static str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-".contains(&byte);
    match Host::parse(text.trim()) {
        Ok(Host::Domain(name)) if name.bytes().all(is_plain) && !name.starts_with('.') => Ok(name),
        _ => {
            Err("it must be a host name with no scheme, port or `*`, such as previews.example.com")
        }
    }
}

pub fn host_names(text: &str) -> Result<Vec<String>, &'static str> {
    text.split(',').map(host_name).collect()
}

pub fn folders(text: &str) -> Result<Vec<PathBuf>, Infallible> {
    Ok(std::env::split_paths(text).collect())
}

pub fn repositories(text: &str) -> Result<Vec<String>, Infallible> {
    Ok(text
        .split(',')
        .map(str::trim)
        .filter(|one| !one.is_empty())
        .map(str::to_lowercase)
        .collect())
}

pub fn webhook_secret(text: &str) -> Result<String, &'static str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    let fits = (16..=256).contains(&text.len()) && text.bytes().all(is_plain);
    fits.then(|| text.into())
        .ok_or("it must be 16 to 256 letters, digits, - or _. Make one with `openssl rand -hex 32`")
}

pub fn tier(text: &str) -> Result<Tier, &'static str> {
    let named = Tier::ALL.into_iter().find(|tier| tier.name().eq_ignore_ascii_case(text));
    named.ok_or("it must be bubblewrap, vm, sprites or host")
}

pub fn confined_tiers(text: &str) -> Result<Vec<Tier>, &'static str> {
    let all: Option<Vec<Tier>> =
        items(text).map(|name| tier(name).ok().filter(|tier| *tier != Tier::Host)).collect();
    all.filter(|all| !all.is_empty()).ok_or("it must list some of bubblewrap, vm and sprites")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_read_as_people_write_it() {
        assert_eq!(["512m", "0.5 GiB", "524288KB", "536870912"].map(size), [Some(512 << 20); 4]);
        assert_eq!(["", "G", "-1G", "4X", "1e30"].map(size), [None; 5]);
    }
}
