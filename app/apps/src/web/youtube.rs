//! YouTube links, in their usual spellings.

const HOSTS: [&str; 3] = ["youtube.com", "youtube-nocookie.com", "youtu.be"];

/// The address of its player, if it is a video or a playlist.
pub fn player(url: &str) -> Option<String> {
    let (host, rest) = url.split_once("://")?.1.split_once('/')?;
    let host = host.to_lowercase();
    let host =
        ["www.", "m.", "music."].iter().find_map(|start| host.strip_prefix(start)).unwrap_or(&host);
    HOSTS.contains(&host).then_some(())?;
    let mut parts = rest.split(['?', '&', '#']);
    let path: Vec<&str> = parts.next()?.trim_end_matches('/').split('/').collect();
    let is_id = |id: &&str| {
        !id.is_empty()
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    let value = |name: &str| {
        parts.clone().find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).filter(is_id)
    };
    let video = match path[..] {
        [id] if host == "youtu.be" => Some(id),
        ["embed" | "shorts" | "live" | "v", id] => Some(id),
        _ => value("v"),
    };
    let video = video.filter(is_id).or(value("list").and(Some("videoseries")))?;
    let options = [
        value("t").or(value("start")).map(|time| format!("start={}", seconds(time))),
        value("list").map(|list| format!("list={list}")),
    ];
    let query = options.into_iter().flatten().collect::<Vec<_>>().join("&");
    Some(format!(
        "https://www.youtube-nocookie.com/embed/{video}{}{query}",
        if query.is_empty() { "" } else { "?" }
    ))
}

/// `90`, `90s` or `1h2m3s`.
fn seconds(time: &str) -> u64 {
    let part = |part: &str| {
        let unit = if part.ends_with('h') {
            3600
        } else if part.ends_with('m') {
            60
        } else {
            1
        };
        u64::from(part.trim_end_matches(char::is_alphabetic).parse::<u32>().unwrap_or(0)) * unit
    };
    time.split_inclusive(char::is_alphabetic).map(part).sum()
}

#[cfg(test)]
mod tests {
    use super::player;

    #[test]
    fn every_usual_spelling_finds_the_player() {
        for (link, embedded) in [
            ("www.youtube.com/watch?v=aB3_-x", "aB3_-x"),
            ("m.YouTube.com/watch?feature=share&v=a#t=1m30s", "a?start=90"),
            ("youtu.be/a?si=x&t=42", "a?start=42"),
            ("youtube.com/shorts/a/", "a"),
            ("www.youtube.com/live/a?feature=shared", "a"),
            ("www.youtube-nocookie.com/embed/a?start=5", "a?start=5"),
            ("music.youtube.com/watch?v=a&list=PL1", "a?list=PL1"),
            ("www.youtube.com/playlist?list=PL1", "videoseries?list=PL1"),
        ] {
            assert_eq!(
                player(&format!("https://{link}")).unwrap(),
                format!("https://www.youtube-nocookie.com/embed/{embedded}")
            );
        }
        for other in
            ["youtube.com.example/watch?v=a", "youtube.com/@channel", "youtube.com/watch?v=a/../b"]
        {
            assert_eq!(player(&format!("https://{other}")), None, "{other}");
        }
    }
}
