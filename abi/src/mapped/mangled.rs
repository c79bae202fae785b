//! Tells the mangled name of a class from a damaged one.
//!
//! In the Itanium ABI each identifier comes after its length, and an `E` closes each nested name
//! and each list of template arguments: `N2ns3BoxIiEE` is `ns::Box<int>`. This follows the lengths
//! as far as the first template argument. It does not follow the grammar of those, which grows
//! with each version of C++: a name that a link wrote must never be refused.

pub fn is_class(name: &str) -> bool {
    let is_allowed = |it: char| !it.is_ascii() || it.is_ascii_alphanumeric() || "_$%".contains(it);
    if !name.chars().all(is_allowed) {
        return false;
    }
    match name.as_bytes() {
        // A class inside a function, whose whole signature comes first.
        [b'Z', rest @ ..] => rest.contains(&b'E'),
        [b'N', rest @ ..] => after_identifiers(rest).is_some_and(|it| it.ends_with(b"E")),
        [b'S' | b'W' | b'1'..=b'9', ..] => {
            matches!(after_identifiers(name.as_bytes()), Some([] | [b'I', .., b'E']))
        }
        _ => false,
    }
}

/// `None` if an identifier is shorter than its length says.
fn after_identifiers(mut rest: &[u8]) -> Option<&[u8]> {
    loop {
        rest = match rest {
            // `St` is `std::`. Before an ABI tag comes `B`, and before a module `W` or `WP`.
            [b'S', b't', name @ ..] | [b'W', b'P', name @ ..] | [b'B' | b'W', name @ ..] => {
                // After `std::` there can be a module too.
                if name.starts_with(b"W") { name } else { after_identifier(name)? }
            }
            [b'S', b'a'..=b'z', after @ ..] => after,
            [b'1'..=b'9', ..] => after_identifier(rest)?,
            _ => return Some(rest),
        }
    }
}

fn after_identifier(text: &[u8]) -> Option<&[u8]> {
    let (digits, mut rest) = text.split_at(text.iter().position(|it| !it.is_ascii_digit())?);
    for _ in 0..str::from_utf8(digits).ok()?.parse::<usize>().ok()? {
        // Punctuation is written as `%XX`.
        rest = rest.get(if rest.first()? == &b'%' { 3 } else { 1 }..)?;
    }
    Some(rest)
}

#[cfg(test)]
mod tests {
    use super::is_class;

    #[test]
    fn names_that_clang_makes_pass() {
        let names = "1A 3BoxIiE N2ns3BoxILi5EE5InnerE St9exception NSt3__14NodeE Sd SaIcE \
            1AB3a%2Eb W3modWP4part1A Z4mainvE5Local_0 N1AUt_E 3$_0 6Größ 1AB2v1";
        let refused: Vec<_> = names.split(' ').filter(|it| !is_class(it)).collect();
        assert!(refused.is_empty(), "{refused:?}");
    }

    #[test]
    fn pieces_and_plain_words_do_not() {
        for name in
            ["", "1", "3Do", "3Dogs", "Dog", "3BoxIi", "N2ns3Dog", "N2ns5ABCDE", "St", "3D-g"]
        {
            assert!(!is_class(name), "{name}");
        }
    }
}
