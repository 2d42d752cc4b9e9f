//! Routes the lines between two layers. Each sideways run gets a row, which it shares with the runs
//! that it does not overlap.

use std::ops::RangeInclusive;

use hashbrown::{HashMap, HashSet};

use super::{Budget, Cell, NetId, Stroke, TooComplex};

/// A net's piece between two layers. It has either one start or one end.
pub struct NetRun {
    pub net: NetId,
    /// The cells at which it leaves the upper layer, from left to right.
    pub starts: Vec<Cell>,
    /// The columns in which it meets the lower layer, from left to right.
    pub ends: Vec<i32>,
}

impl NetRun {
    fn span(&self) -> RangeInclusive<i32> {
        let left = self.starts[0].x.min(self.ends[0]);
        left..=self.starts[self.starts.len() - 1]
            .x
            .max(self.ends[self.ends.len() - 1])
    }

    fn is_straight(&self) -> bool {
        self.span().start() == self.span().end()
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.span().start() <= other.span().end() && other.span().start() <= self.span().end()
    }

    /// The crossings between the two if this one gets the higher row.
    fn crossings_above(&self, lower: &Self) -> i64 {
        let coming_down = count_within(&lower.starts, |start| start.x, &self.span());
        (coming_down + count_within(&self.ends, |&end| end, &lower.span())) as i64
    }
}

fn count_within<T>(sorted: &[T], column: impl Fn(&T) -> i32, span: &RangeInclusive<i32>) -> usize {
    sorted.partition_point(|item| column(item) <= *span.end())
        - sorted.partition_point(|item| column(item) < *span.start())
}

/// What a channel takes at least, which is far quicker to find than its tracks.
pub struct ChannelEstimate {
    pub rows: i32,
    pub work: usize,
}

impl ChannelEstimate {
    /// The runs that pass one column each need a row of their own.
    pub fn of(runs: &[NetRun]) -> Self {
        let spans = runs
            .iter()
            .filter(|run| !run.is_straight())
            .map(NetRun::span);
        let mut changes: Vec<_> = spans
            .flat_map(|span| [(*span.start(), 1), (span.end() + 1, -1)])
            .collect();
        changes.sort_unstable();
        let passing = changes.iter().scan(0, |passing, (_, change)| {
            *passing += change;
            Some(*passing)
        });
        Self {
            rows: passing.max().unwrap_or(0),
            work: (changes.len() / 2).pow(2),
        }
    }
}

pub struct Channel {
    straight: Vec<NetRun>,
    bent: Vec<NetRun>,
    /// By bent run, its row.
    tracks: Vec<i32>,
    /// From the first half of a run that was cut in two, to the second.
    detours: HashMap<usize, usize>,
    pub crossings: usize,
}

impl Channel {
    pub fn new(runs: Vec<NetRun>, budget: &mut Budget) -> Result<Self, TooComplex> {
        let (straight, bent): (Vec<_>, Vec<_>) = runs.into_iter().partition(NetRun::is_straight);
        budget.spend(bent.len() * bent.len())?;
        let mut channel = Self {
            straight,
            bent,
            tracks: Vec::new(),
            detours: HashMap::new(),
            crossings: 0,
        };
        channel.straight.sort_by_key(|run| run.ends[0]);
        while let Some(run) = on_cycle(&channel.precedence()) {
            budget.spend(Budget::PASSING * (channel.bent.len() + channel.straight.len()))?;
            channel.detour(run);
        }
        channel.assign();
        Ok(channel)
    }

    pub fn rows(&self) -> i32 {
        self.tracks.iter().max().map_or(0, |last| last + 1)
    }

    pub fn rightmost(&self) -> Option<i32> {
        self.bent.iter().map(|run| *run.span().end()).max()
    }

    /// The vertical constraints: by bent run, those that need a higher row, since they come down in
    /// a column where it goes on.
    fn precedence(&self) -> Vec<Vec<usize>> {
        let second_halves: HashMap<_, _> = self
            .detours
            .iter()
            .map(|(&first, &second)| (second, first))
            .collect();
        let mut starting = HashMap::new();
        for (index, run) in self
            .bent
            .iter()
            .enumerate()
            .filter(|(index, _)| !second_halves.contains_key(index))
        {
            starting.extend(run.starts.iter().map(|start| (start.x, index)));
        }
        let higher = |(index, run): (usize, &NetRun)| {
            let in_column = run
                .ends
                .iter()
                .filter_map(|end| starting.get(end))
                .filter(|&&other| other != index);
            in_column
                .chain(second_halves.get(&index))
                .copied()
                .collect()
        };
        self.bent.iter().enumerate().map(higher).collect()
    }

    /// Leads a run through a column that nothing else uses, in two halves that block nothing.
    fn detour(&mut self, index: usize) {
        let all = self.bent.iter().chain(&self.straight);
        let used: HashSet<_> = all
            .flat_map(|run| {
                run.starts
                    .iter()
                    .map(|start| start.x)
                    .chain(run.ends.iter().copied())
            })
            .collect();
        let run = &mut self.bent[index];
        let x = (*run.span().start()..)
            .find(|x| !used.contains(x))
            .unwrap_or_default();
        let second = NetRun {
            net: run.net,
            starts: vec![Cell { x, y: 0 }],
            ends: std::mem::replace(&mut run.ends, vec![x]),
        };
        self.detours.insert(index, self.bent.len());
        self.bent.push(second);
    }

    /// Takes the runs from the top, each time the one that is best off above all the rest.
    fn assign(&mut self) {
        let runs = &self.bent;
        let higher = self.precedence();
        let regret = |upper: &NetRun, lower: &NetRun| {
            if upper.overlaps(lower) {
                upper.crossings_above(lower) - lower.crossings_above(upper)
            } else {
                0
            }
        };
        let mut regrets: Vec<i64> = runs
            .iter()
            .map(|run| runs.iter().map(|other| regret(run, other)).sum())
            .collect();
        let mut tracks = vec![0; runs.len()];
        let mut is_placed = vec![false; runs.len()];
        loop {
            let ready = (0..runs.len()).filter(|&run| {
                !is_placed[run] && higher[run].iter().all(|&other| is_placed[other])
            });
            let Some(next) = ready.min_by_key(|&run| regrets[run]) else {
                break;
            };
            is_placed[next] = true;
            self.crossings += count_within(&self.straight, |run| run.ends[0], &runs[next].span());
            for later in (0..runs.len())
                .filter(|&later| !is_placed[later] && runs[next].overlaps(&runs[later]))
            {
                tracks[later] = tracks[later].max(tracks[next] + 1);
                regrets[later] -= regret(&runs[later], &runs[next]);
                if runs[next].net != runs[later].net {
                    self.crossings += runs[next].crossings_above(&runs[later]) as usize;
                }
            }
        }
        self.tracks = tracks;
    }

    /// The first track is in the row `top`, and the next layer starts in the row `bottom`.
    pub fn draw(mut self, top: i32, bottom: i32, strokes: &mut Vec<Stroke>) {
        for (&first, &second) in &self.detours {
            self.bent[second].starts[0].y = top + self.tracks[first];
        }
        for run in &self.straight {
            strokes.push(Stroke {
                net: run.net,
                from: run.starts[0],
                to: Cell {
                    x: run.ends[0],
                    y: bottom,
                },
            });
        }
        for (index, run) in self.bent.iter().enumerate() {
            let mut stroke = |from, to| {
                strokes.push(Stroke {
                    net: run.net,
                    from,
                    to,
                })
            };
            let on_track = |x| Cell {
                x,
                y: top + self.tracks[index],
            };
            run.starts
                .iter()
                .for_each(|&start| stroke(start, on_track(start.x)));
            if !self.detours.contains_key(&index) {
                run.ends
                    .iter()
                    .for_each(|&x| stroke(on_track(x), Cell { x, y: bottom }));
            }
            let mut stops: Vec<_> = run
                .starts
                .iter()
                .map(|start| start.x)
                .chain(run.ends.iter().copied())
                .collect();
            stops.sort_unstable();
            stops.dedup();
            for pair in stops.windows(2) {
                let flows_right = match run.starts[..] {
                    [source] => source.x <= pair[0],
                    _ => pair[1] <= run.ends[0],
                };
                let [from, to] = if flows_right {
                    [pair[0], pair[1]]
                } else {
                    [pair[1], pair[0]]
                };
                stroke(on_track(from), on_track(to));
            }
        }
    }
}

/// An item on a cycle, given for each item those that must come before it.
fn on_cycle(before: &[Vec<usize>]) -> Option<usize> {
    let pairs = before
        .iter()
        .zip(0_u32..)
        .flat_map(|(earlier, later)| earlier.iter().map(move |&earlier| (earlier as u32, later)));
    let graph = petgraph::graph::DiGraph::<(), ()>::from_edges(pairs);
    let cycle = petgraph::algo::kosaraju_scc(&graph)
        .into_iter()
        .find(|together| together.len() > 1)?;
    Some(cycle[0].index())
}
