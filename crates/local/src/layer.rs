//! One layer of the transformer. Numbers travel as flat lists, a row for each token.

use crate::{
    Error,
    attention::Head,
    gguf::Gguf,
    math::{add, gate, rms_norm},
    matrix::Matrix,
    network::Family,
};
use rayon::prelude::*;

type Result<T, E = candle_core::Error> = std::result::Result<T, E>;

pub struct Shape {
    pub family: Family,
    /// The numbers that stand for one token between layers.
    pub width: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub head_width: usize,
    pub epsilon: f32,
    pub rope_base: f32,
}

/// The sine and the cosine of the angle by which a token's position turns each pair of a head's numbers.
type Rotation = Vec<(f32, f32)>;

impl Shape {
    /// The rotary position embedding for `new` tokens after `past` ones.
    pub fn turns(&self, past: usize, new: usize) -> Vec<Rotation> {
        let speed = |pair: usize| self.rope_base.powf(-2.0 * pair as f32 / self.head_width as f32);
        let turn = |at: usize| (0..self.head_width / 2).map(|pair| (at as f32 * speed(pair)).sin_cos()).collect();
        (past..past + new).map(turn).collect()
    }

    fn rotate(&self, head: &[f32], turn: &Rotation, scale: f32) -> Vec<f32> {
        let mut turned = vec![0.0; head.len()];
        for (pair, (sin, cos)) in turn.iter().enumerate() {
            let (a, b) = match self.family {
                Family::Llama => (2 * pair, 2 * pair + 1),
                Family::Qwen2 => (pair, pair + turn.len()),
            };
            turned[a] = (head[a] * cos - head[b] * sin) * scale;
            turned[b] = (head[a] * sin + head[b] * cos) * scale;
        }
        turned
    }
}

pub struct Layer {
    attention_norm: Vec<f32>,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    feed_norm: Vec<f32>,
    gate: Linear,
    up: Linear,
    down: Linear,
}

impl Layer {
    pub fn load(file: &Gguf, index: usize, shape: &Shape) -> Result<Self, Error> {
        let (width, queries, keys) = (shape.width, shape.heads * shape.head_width, shape.key_heads * shape.head_width);
        let norm = |name| file.vector(&format!("blk.{index}.{name}.weight"), width);
        let linear = |name, columns, rows| Linear::load(file, &format!("blk.{index}.{name}"), columns, rows);
        let gate = linear("ffn_gate", width, None)?;
        Ok(Self {
            attention_norm: norm("attn_norm")?,
            query: linear("attn_q", width, Some(queries))?,
            key: linear("attn_k", width, Some(keys))?,
            value: linear("attn_v", width, Some(keys))?,
            output: linear("attn_output", queries, Some(width))?,
            feed_norm: norm("ffn_norm")?,
            up: linear("ffn_up", width, Some(gate.weight.rows))?,
            down: linear("ffn_down", gate.weight.rows, Some(width))?,
            gate,
        })
    }

    /// Updates the new tokens' rows in `x`, and adds the tokens to `heads`.
    pub fn forward(&self, x: &mut [f32], heads: &mut [Head], turns: &[Rotation], shape: &Shape) -> Result<()> {
        let attended = self.attend(&rms_norm(x, &self.attention_norm, shape.epsilon), heads, turns, shape)?;
        add(x, &attended);
        let normed = rms_norm(x, &self.feed_norm, shape.epsilon);
        let mut hidden = self.up.forward(&normed)?;
        gate(&mut hidden, &self.gate.forward(&normed)?);
        add(x, &self.down.forward(&hidden)?);
        Ok(())
    }

    fn attend(&self, x: &[f32], heads: &mut [Head], turns: &[Rotation], shape: &Shape) -> Result<Vec<f32>> {
        let (queries, keys, values) = (self.query.forward(x)?, self.key.forward(x)?, self.value.forward(x)?);
        // Several queries may share one head's keys.
        let (width, group) = (shape.head_width, shape.heads / shape.key_heads * shape.head_width);
        let scale = 1.0 / (width as f32).sqrt();
        let attend = |(index, head): (usize, &mut Head)| {
            let mut mixed = vec![0.0; turns.len() * group];
            // A token is added just before its own queries, so none sees a later one.
            for (token, (turn, mixed)) in turns.iter().zip(mixed.chunks_mut(group)).enumerate() {
                let at = token * shape.key_heads + index;
                head.push(&shape.rotate(&keys[at * width..][..width], turn, 1.0), &values[at * width..][..width]);
                for (query, mixed) in queries[at * group..].chunks(width).zip(mixed.chunks_mut(width)) {
                    head.attend(&shape.rotate(query, turn, scale), mixed);
                }
            }
            mixed
        };
        let by_head: Vec<Vec<f32>> = heads.par_iter_mut().enumerate().map(attend).collect();
        let mut by_token = Vec::with_capacity(queries.len());
        for token in 0..turns.len() {
            by_head.iter().for_each(|mixed| by_token.extend_from_slice(&mixed[token * group..][..group]));
        }
        self.output.forward(&by_token)
    }
}

struct Linear {
    weight: Matrix,
    bias: Option<Vec<f32>>,
}

impl Linear {
    fn load(file: &Gguf, name: &str, columns: usize, rows: Option<usize>) -> Result<Self, Error> {
        let weight = file.matrix(&format!("{name}.weight"), columns)?;
        file.expect_size(name, weight.rows, rows.unwrap_or(weight.rows))?;
        let bias = format!("{name}.bias");
        Ok(Self { bias: file.has(&bias).then(|| file.vector(&bias, weight.rows)).transpose()?, weight })
    }

    fn forward(&self, x: &[f32]) -> Result<Vec<f32>> {
        let mut y = self.weight.multiply(x)?;
        if let Some(bias) = &self.bias {
            y.chunks_mut(bias.len()).for_each(|row| add(row, bias));
        }
        Ok(y)
    }
}
