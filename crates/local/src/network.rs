//! The transformer: tokens in, scores for the next token out.
//!
//! It is written here, not taken from candle's models, because its memory of earlier tokens can be rewound. That lets
//! a prompt reuse what it shares with an earlier one, and lets several guessed tokens be checked in one pass.

use crate::{
    Error,
    attention::Head,
    error,
    gguf::Gguf,
    layer::{Layer, Shape},
    math::rms_norm,
    matrix::Matrix,
    memory::Memory,
};
use candle_core::{Device, Tensor, quantized::QTensor};

type Result<T, E = candle_core::Error> = std::result::Result<T, E>;

/// Beyond this, a CPU is too slow and the memory of earlier tokens takes gigabytes.
const MAX_CONTEXT: usize = 8192;

#[derive(Clone, Copy)]
pub enum Family {
    Llama,
    Qwen2,
}

impl Family {
    pub fn named(name: &str) -> Result<Self, Error> {
        match name {
            "llama" => Ok(Self::Llama),
            "qwen2" => Ok(Self::Qwen2),
            _ => Err(error::unsupported(format!("the architecture {name:?}"))),
        }
    }
}

pub struct Network {
    /// The most tokens that it can hold.
    pub context: usize,
    shape: Shape,
    embedding: QTensor,
    layers: Vec<Layer>,
    norm: Vec<f32>,
    output: Matrix,
}

impl Network {
    pub fn load(file: &Gguf) -> Result<Self, Error> {
        let name = file.text("general.architecture").unwrap_or("unnamed");
        let family = Family::named(name)?;
        let key = |key: &str| format!("{name}.{key}");
        if file.has("rope_freqs.weight") || file.text(&key("rope.scaling.type")).is_some_and(|kind| kind != "none") {
            return Err(error::unsupported("models with RoPE scaling"));
        }
        let count = |name: &str| {
            let count = file.integer(&key(name)).filter(|&count| count > 0);
            count.ok_or_else(|| file.damaged(format!("it gives no {}", key(name))))
        };
        let heads = count("attention.head_count")?;
        let key_heads = count("attention.head_count_kv").unwrap_or(heads);
        let embedding = file.tensor("token_embd.weight")?;
        let (_, width) = embedding.shape().dims2().map_err(|error| file.damaged(error))?;
        let head_width = file.matrix("blk.0.attn_q.weight", width)?.rows / heads;
        if head_width == 0 || head_width % 2 != 0 || heads % key_heads != 0 {
            return Err(file.damaged(format!("its weights do not divide into {heads} heads with {key_heads} keys")));
        }
        let shape = Shape {
            family,
            width,
            heads,
            key_heads,
            head_width,
            epsilon: file.float(&key("attention.layer_norm_rms_epsilon")).unwrap_or(1e-5),
            rope_base: file.float(&key("rope.freq_base")).unwrap_or(10_000.0),
        };
        Ok(Self {
            context: count("context_length")?.min(MAX_CONTEXT),
            layers: (0..count("block_count")?).map(|at| Layer::load(file, at, &shape)).collect::<Result<_, _>>()?,
            norm: file.vector("output_norm.weight", width)?,
            output: file
                .matrix(if file.has("output.weight") { "output.weight" } else { "token_embd.weight" }, width)?,
            shape,
            embedding,
        })
    }

    pub fn empty_memory(&self) -> Memory {
        let heads = |_| (0..self.shape.key_heads).map(|_| Head::new(self.shape.head_width)).collect();
        Memory { tokens: Vec::new(), layers: self.layers.iter().map(heads).collect() }
    }

    /// Reads more tokens into `memory`, and scores what follows each of the last `scored` of them.
    pub fn read(&self, memory: &mut Memory, tokens: &[u32], scored: usize) -> Result<Vec<Vec<f32>>> {
        // Inside the pool, each of the many short parallel steps starts without waking a thread and waiting for it.
        rayon::scope(|_| {
            let mut x = self.embedding.embedding(&Tensor::new(tokens, &Device::Cpu)?)?.flatten_all()?.to_vec1()?;
            let turns = self.shape.turns(memory.tokens.len(), tokens.len());
            for (layer, heads) in self.layers.iter().zip(&mut memory.layers) {
                layer.forward(&mut x, heads, &turns, &self.shape)?;
            }
            memory.tokens.extend(tokens);
            if scored == 0 {
                return Ok(Vec::new());
            }
            let last = rms_norm(&x[(tokens.len() - scored) * self.shape.width..], &self.norm, self.shape.epsilon);
            Ok(self.output.multiply(&last)?.chunks(self.output.rows).map(<[f32]>::to_vec).collect())
        })
    }
}
