//! Lanes like those of `git log --graph`: a line runs down from each row to its last reader.

/// What enters from above gets a lane besides these.
const MAX_LANES: usize = 4;

/// Where a row's data comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Above,
    Row(usize),
}

impl Origin {
    fn index(self) -> usize {
        match self {
            Self::Above => 0,
            Self::Row(row) => row + 1,
        }
    }
}

/// A row reads what comes from `origin`.
#[derive(Clone, Copy)]
pub struct Read {
    pub row: usize,
    pub origin: Origin,
}

/// One bit for each lane.
type LaneSet = u8;

#[derive(Clone, Copy, Default)]
struct Junction {
    /// The lane of the row's own dot.
    lane: u8,
    read: LaneSet,
    /// The lanes that go on below the row.
    open: LaneSet,
}

pub struct Lanes {
    junctions: Vec<Junction>,
    /// By origin, the last row that its lane leads to. There are too few lanes for all to have one.
    ends: Vec<Option<usize>>,
    width: usize,
}

impl Lanes {
    /// `reads` are in the order of their rows, and each origin is above its reader.
    pub fn new(rows: usize, reads: &[Read]) -> Self {
        let ends = ends(rows, reads);
        let mut holders: [Option<Origin>; LaneSet::BITS as usize] = Default::default();
        holders[0] = ends[Origin::Above.index()].map(|_| Origin::Above);
        let mut junctions: Vec<Junction> = Vec::with_capacity(rows);
        let mut reads = reads.iter().peekable();
        for row in 0..rows {
            let mut read = 0;
            let mut ended: LaneSet = 0;
            while let Some(Read { origin, .. }) = reads.next_if(|read| read.row == row) {
                if let Some(lane) = holders.iter().position(|&holder| holder == Some(*origin)) {
                    read |= 1 << lane;
                    if ends[origin.index()] == Some(row) {
                        ended |= 1 << lane;
                        holders[lane] = None;
                    }
                }
            }
            let open = holders.iter().rev().fold(0, |set: LaneSet, holder| {
                set << 1 | LaneSet::from(holder.is_some())
            });
            // A dot right under another would seem to read it.
            let under_dot = junctions.last().map_or(0, |above| 1 << above.lane);
            let lane = if ended != 0 {
                ended.trailing_zeros()
            } else {
                (open | under_dot).trailing_ones()
            };
            let goes_on = ends[Origin::Row(row).index()].is_some();
            holders[lane as usize] = goes_on.then_some(Origin::Row(row));
            junctions.push(Junction {
                lane: lane as u8,
                read,
                open: open | LaneSet::from(goes_on) << lane,
            });
        }
        let last_lane = junctions.iter().map(|junction| junction.lane).max();
        let width = usize::from(last_lane.unwrap_or(0)) + 1;
        Self {
            junctions,
            ends,
            width,
        }
    }

    pub fn has_lane(&self, origin: Origin) -> bool {
        self.ends[origin.index()].is_some()
    }

    /// The lines that run on between `row` and the row before it.
    pub fn passing_before(&self, row: usize) -> String {
        let open = self.open_before(row);
        (0..self.width)
            .map(|lane| if open >> lane & 1 == 1 { "│ " } else { "  " })
            .collect()
    }

    fn open_before(&self, row: usize) -> LaneSet {
        match row.checked_sub(1) {
            Some(above) => self.junctions[above].open,
            None => self.has_lane(Origin::Above).into(),
        }
    }

    pub fn at(&self, row: usize) -> String {
        let Junction {
            lane: own,
            read,
            open,
        } = self.junctions[row];
        let joined = read | 1 << own;
        let first = joined.trailing_zeros() as usize;
        let last = joined.ilog2() as usize;
        let mut text = String::new();
        for lane in 0..self.width {
            let has = |set: LaneSet| set >> lane & 1 == 1;
            let by_side = |[left, between, right]: [char; 3]| match lane {
                _ if lane == first => left,
                _ if lane == last => right,
                _ => between,
            };
            let is_crossed = (first..last).contains(&lane);
            let across = if is_crossed { '─' } else { ' ' };
            let dot = if read == 0 { '○' } else { '●' };
            text.push(match (has(read), has(open)) {
                _ if lane == usize::from(own) => dot,
                (true, true) => by_side(['├', '┼', '┤']),
                (true, false) => by_side(['╰', '┴', '╯']),
                (false, true) => '│',
                (false, false) => across,
            });
            text.push(across);
        }
        text
    }
}

/// Where there are too many lanes, the one that would stay longest gives way.
fn ends(rows: usize, reads: &[Read]) -> Vec<Option<usize>> {
    let mut ends = vec![None; rows + 1];
    for read in reads {
        ends[read.origin.index()] = Some(read.row);
    }
    let mut open: Vec<usize> = Vec::new();
    for row in 0..rows {
        open.push(Origin::Row(row).index());
        open.retain(|&origin| ends[origin] > Some(row));
        if open.len() > MAX_LANES {
            open.sort_by_key(|&origin| ends[origin]);
            if let Some(longest) = open.pop() {
                ends[longest] = None;
            }
        }
    }
    ends
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lanes_of(rows: &[Vec<Origin>]) -> Lanes {
        let reads = rows
            .iter()
            .enumerate()
            .flat_map(|(row, origins)| origins.iter().map(move |&origin| Read { row, origin }));
        Lanes::new(rows.len(), &reads.collect::<Vec<_>>())
    }

    #[test]
    fn a_residual_connection_goes_round_its_block() {
        use Origin::{Above, Row};
        let lanes = lanes_of(&[
            vec![Above],
            vec![Row(0)],
            vec![Above, Row(1)],
            vec![],
            vec![Row(2), Row(3)],
        ]);
        assert_eq!(
            [0, 1, 2, 3, 4].map(|row| lanes.at(row)),
            ["├─● ", "│ ● ", "●─╯ ", "│ ○ ", "●─╯ "]
        );
    }

    /// Reads the picture back: a row's sources are the dots that its joined lanes come down from.
    #[test]
    fn the_picture_shows_exactly_the_reads_that_have_a_lane() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let mut rows = Vec::new();
            for row in 0..rng.usize(1..30) {
                let origin = |at: usize| at.checked_sub(1).map_or(Origin::Above, Origin::Row);
                let mut origins: Vec<_> = (0..rng.usize(..4))
                    .map(|_| origin(rng.usize(..=row)))
                    .collect();
                origins.sort();
                origins.dedup();
                rows.push(origins);
            }
            let lanes = lanes_of(&rows);
            let grid: Vec<Vec<char>> = (0..rows.len())
                .map(|row| lanes.at(row).chars().step_by(2).collect())
                .collect();
            for (row, wanted) in rows.iter().enumerate() {
                let is_joined = |&lane: &usize| match grid[row][lane] {
                    '●' => row
                        .checked_sub(1)
                        .map_or(lane == 0, |above| "●○│├┼┤".contains(grid[above][lane])),
                    other => "├┼┤╰┴╯".contains(other),
                };
                let dot_above =
                    |lane: usize| (0..row).rfind(|&above| "●○".contains(grid[above][lane]));
                let joined = (0..grid[row].len()).filter(is_joined);
                let mut seen: Vec<_> = joined
                    .map(|lane| dot_above(lane).map_or(Origin::Above, Origin::Row))
                    .collect();
                seen.sort();
                let with_lane: Vec<_> = wanted
                    .iter()
                    .copied()
                    .filter(|&origin| lanes.has_lane(origin))
                    .collect();
                assert_eq!(seen, with_lane, "row {row} of {grid:?}");
            }
        }
    }
}
