//! All that depends on the architecture. The build script uses this too.

/// Whether there is a shim for an architecture, which is named as in `std::env::consts::ARCH`.
pub fn has_shim(architecture: &str) -> bool {
    architecture == "x86_64"
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use ktoll_preload::program::{self, Format, Scratch};
    use ktoll_preload::protocol::Config;

    use crate::image::SHIM;

    #[test]
    fn the_settings_have_one_place_and_no_padding() {
        assert_eq!(memchr::memmem::find_iter(SHIM, &Config::MARK).count(), 1);
        assert_eq!(size_of::<Config>(), 16 + 40 + 40 + 16 + 16 + 4 * 4 + 2 * 8);
    }

    #[test]
    fn a_damaged_program_is_refused_without_a_panic() {
        let program = std::fs::read("/bin/true").unwrap();
        let classify = |bytes: &[u8]| {
            let read_at = |offset, buffer: &mut [u8]| {
                let rest = bytes.get(offset as usize..).unwrap_or_default();
                buffer.iter_mut().zip(rest).for_each(|(to, from)| *to = *from);
            };
            program::classify(read_at, &mut { Scratch::EMPTY })
        };
        assert!(matches!(classify(&program), Format::Loadable(_)));
        for length in [4, 20, 64, 200] {
            assert!(matches!(classify(&program[..length]), Format::Unloadable(_)), "{length}");
        }
        let mut damaged = program;
        // The headers and symbols are at the start, and the dynamic section is near the end.
        for at in (4..4096).chain(damaged.len() - 4096..damaged.len()) {
            let byte = std::mem::replace(&mut damaged[at], 0xff);
            assert!(matches!(classify(&damaged), Format::Loadable(_) | Format::Unloadable(_)));
            damaged[at] = byte;
        }
    }
}
