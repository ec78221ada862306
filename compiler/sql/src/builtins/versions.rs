//! Sets of PostgreSQL's major versions.

/// A set of the majors that planc supports.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Versions(u8);

impl Versions {
    pub const OLDEST: u32 = 13;
    pub const NEWEST: u32 = 18;
    pub const ALL: Versions = Versions(u8::MAX >> (7 - (Self::NEWEST - Self::OLDEST)));

    /// The set of the supported major that is nearest to `major`.
    pub fn only(major: u32) -> Versions {
        Versions(1 << (major.clamp(Self::OLDEST, Self::NEWEST) - Self::OLDEST))
    }

    /// Whether the set has `major`, which is clamped as in [`Versions::only`].
    pub fn contains(self, major: u32) -> bool {
        self.intersects(Self::only(major))
    }

    pub fn intersects(self, other: Versions) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether every major of `other` is in this set.
    pub fn includes(self, other: Versions) -> bool {
        self.0 & other.0 == other.0
    }

    /// The majors, oldest first.
    pub fn majors(self) -> impl DoubleEndedIterator<Item = u32> {
        (Self::OLDEST..=Self::NEWEST).filter(move |&major| self.contains(major))
    }

    /// Reads a set as the data spells it, such as `13-18` or `13+15-16`.
    pub(super) fn parse(text: &str) -> Option<Versions> {
        let mut bits = 0;
        for run in text.split('+') {
            let (first, last) = run.split_once('-').unwrap_or((run, run));
            for major in first.parse().ok()?..=last.parse().ok()? {
                bits |= Self::only(major).0;
            }
        }
        Some(Versions(bits))
    }
}
