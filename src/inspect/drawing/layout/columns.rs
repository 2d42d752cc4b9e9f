//! Gives each slot its column. Slots that are joined by straight lines move as one block.

use super::body::Body;
use super::layers::Layers;
use super::ports::Ports;

const PASSES: usize = 5;

/// Another block, and a distance from this one to it.
#[derive(Clone, Copy)]
struct Constraint {
    other: usize,
    distance: i32,
}

impl Constraint {
    /// The constraint as seen from the first of two blocks, and from the second.
    fn between(first: usize, second: usize, distance: i32) -> [Self; 2] {
        [(second, distance), (first, -distance)].map(|(other, distance)| Self { other, distance })
    }
}

#[derive(Default)]
struct Block {
    x: i32,
    /// The least distances to the neighbours on each side.
    left: Vec<Constraint>,
    right: Vec<Constraint>,
    /// The distances at which a line to another block would be straight.
    preferred: Vec<Constraint>,
}

#[derive(Clone, Copy, Default)]
struct Member {
    block: usize,
    offset: i32,
}

/// By slot, the column of its body's left edge. The leftmost thing is in column 0.
pub fn place(layers: &Layers, ports: &[Ports], bodies: &[Body]) -> Vec<i32> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut members = vec![Member::default(); layers.slots.len()];
    for &slot in layers.rows.iter().flatten() {
        members[slot] = match ports[slot].top.straight {
            Some(line) => {
                let above = members[line.upper];
                let shift =
                    bodies[line.upper].bottom.column(line.net) - bodies[slot].top.column(line.net);
                Member {
                    offset: above.offset + shift,
                    ..above
                }
            }
            None => {
                blocks.push(Block::default());
                Member {
                    block: blocks.len() - 1,
                    offset: 0,
                }
            }
        };
    }
    for pair in layers.rows.iter().flat_map(|row| row.windows(2)) {
        let [left, right] = [members[pair[0]], members[pair[1]]];
        let gap = if layers.is_line(pair[0]) || layers.is_line(pair[1]) {
            1
        } else {
            2
        };
        let distance = left.offset + bodies[pair[0]].span().end() + 1 + gap
            - right.offset
            - bodies[pair[1]].span().start();
        let [forward, backward] = Constraint::between(left.block, right.block, distance);
        blocks[left.block].right.push(forward);
        blocks[right.block].left.push(backward);
    }
    for line in &layers.segments {
        let [upper, lower] = [members[line.upper], members[line.lower]];
        if upper.block != lower.block {
            let distance = upper.offset + bodies[line.upper].bottom.column(line.net)
                - lower.offset
                - bodies[line.lower].top.column(line.net);
            let [forward, backward] = Constraint::between(upper.block, lower.block, distance);
            blocks[upper.block].preferred.push(forward);
            blocks[lower.block].preferred.push(backward);
        }
    }

    let order = pack(&mut blocks);
    relax(&mut blocks, &order);

    let columns: Vec<_> = members
        .iter()
        .map(|member| blocks[member.block].x + member.offset)
        .collect();
    let leftmost = columns
        .iter()
        .zip(bodies)
        .map(|(column, body)| column + body.span().start())
        .min()
        .unwrap_or(0);
    columns
        .into_iter()
        .map(|column| column - leftmost)
        .collect()
}

/// Where this block stands when each of the constraints is exactly met.
fn positions(blocks: &[Block], constraints: &[Constraint]) -> impl Iterator<Item = i32> {
    constraints
        .iter()
        .map(|constraint| blocks[constraint.other].x - constraint.distance)
}

/// Pushes all blocks to the left, and returns them from left to right.
fn pack(blocks: &mut [Block]) -> Vec<usize> {
    let mut waiting: Vec<_> = blocks.iter().map(|block| block.left.len()).collect();
    let mut order: Vec<_> = (0..blocks.len())
        .filter(|&block| waiting[block] == 0)
        .collect();
    let mut done = 0;
    while let Some(&block) = order.get(done) {
        blocks[block].x = positions(blocks, &blocks[block].left).max().unwrap_or(0);
        for constraint in &blocks[block].right {
            waiting[constraint.other] -= 1;
            if waiting[constraint.other] == 0 {
                order.push(constraint.other);
            }
        }
        done += 1;
    }
    order
}

/// Moves each block towards those that it has lines to, as far as its neighbours allow.
fn relax(blocks: &mut [Block], order: &[usize]) {
    for pass in 0..PASSES {
        for turn in 0..order.len() {
            let block = order[if pass % 2 == 0 {
                order.len() - 1 - turn
            } else {
                turn
            }];
            let own = &blocks[block];
            let mut targets: Vec<_> = positions(blocks, &own.preferred).collect();
            targets.sort_unstable();
            // Packing has left some far from all the rest, and any line may pull them back.
            let wanted = match pass {
                0 => targets.last().map(|&rightmost| rightmost.max(own.x)),
                _ if targets.is_empty() => None,
                _ => Some(
                    own.x
                        .clamp(targets[(targets.len() - 1) / 2], targets[targets.len() / 2]),
                ),
            };
            let least = positions(blocks, &own.left).max().unwrap_or(i32::MIN);
            let most = positions(blocks, &own.right).min();
            blocks[block].x = wanted
                .or(most)
                .unwrap_or(own.x)
                .clamp(least, most.unwrap_or(i32::MAX));
        }
    }
}
