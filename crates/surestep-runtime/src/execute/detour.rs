//! Spares a stage the passes that keep raising the alarm.

use surestep_native::Level;

/// The most tiles that a stage stays at a slower level for, before it tries the fastest again.
const LONGEST_DETOUR: u32 = 256;

/// Where alarms are dense, a stage starts its next tiles at the level that took them.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Detour {
    level: Level,
    tiles_left: u32,
    /// How long it was this time. It doubles for as long as the fastest level finds no clean tile.
    len: u32,
}

impl Detour {
    #[inline]
    pub(super) fn first_level(self) -> Level {
        if self.tiles_left > 0 { self.level } else { Level::default() }
    }

    #[inline]
    pub(super) fn after_passing_at(self, level: Level) -> Self {
        if level == self.first_level() && self.tiles_left > 0 {
            Self { tiles_left: self.tiles_left - 1, ..self }
        } else if level == Level::default() {
            Self::default()
        } else {
            let len = (2 * self.len).clamp(1, LONGEST_DETOUR);
            Self { level, tiles_left: len, len }
        }
    }
}
