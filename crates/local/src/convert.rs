//! Converts a folder of safetensors into one GGUF file with Q8_0 weights, its tokenizer and its chat template.

use crate::{Error, LoadProgress, chat, error, network::Family, store};
use candle_core::{
    DType, Device, Tensor,
    quantized::{
        GgmlDType, QTensor,
        gguf_file::{self, Value},
    },
    safetensors::MmapedSafetensors,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value as Json;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
};

/// Parts of tensor names in safetensors, and what GGUF calls them.
const NAMES: [(&str, &str); 13] = [
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
    ("model.layers", "blk"),
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

/// A model's `config.json`.
#[derive(Deserialize)]
pub struct Config {
    model_type: String,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    max_position_embeddings: u32,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    #[serde(default)]
    rope_parameters: Json,
}

impl Config {
    /// Refuses a model that the network would run wrongly.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("config.json");
        let json: Json = read_json(&path)?;
        Family::named(json["model_type"].as_str().unwrap_or("unnamed"))?;
        let plain_rope = json["rope_parameters"]["rope_type"].as_str().is_none_or(|kind| kind == "default");
        if !json["rope_scaling"].is_null() || !plain_rope {
            return Err(error::unsupported("models with RoPE scaling"));
        }
        serde_json::from_value(json).map_err(|error| error::unreadable(&path, error))
    }

    fn key_heads(&self) -> u32 {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    fn metadata(&self) -> Vec<(String, Value)> {
        let theta = self.rope_theta.or(self.rope_parameters["rope_theta"].as_f64().map(|theta| theta as f32));
        let key = |name| format!("{}.{name}", self.model_type);
        vec![
            ("general.architecture".to_owned(), Value::String(self.model_type.clone())),
            (key("block_count"), Value::U32(self.num_hidden_layers)),
            (key("context_length"), Value::U32(self.max_position_embeddings)),
            (key("attention.head_count"), Value::U32(self.num_attention_heads)),
            (key("attention.head_count_kv"), Value::U32(self.key_heads())),
            (key("attention.layer_norm_rms_epsilon"), Value::F32(self.rms_norm_eps)),
            (key("rope.freq_base"), Value::F32(theta.unwrap_or(10_000.0))),
        ]
    }
}

/// The names of the files that hold the weights.
pub fn shards(folder: &Path) -> Result<BTreeSet<String>, Error> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let path = folder.join("model.safetensors.index.json");
    if !path.exists() {
        return Ok(["model.safetensors".to_owned()].into());
    }
    let files: BTreeSet<String> = read_json::<Index>(&path)?.weight_map.into_values().collect();
    match files.iter().find(|file| !store::is_plain(file)) {
        Some(file) => Err(error::unreadable(&path, format!("{file:?} is not a file in the model's folder"))),
        None => Ok(files),
    }
}

/// The GGUF metadata for the tokenizer and the chat template.
pub fn describe_chat(folder: &Path) -> Result<Vec<(String, Value)>, Error> {
    let path = folder.join("tokenizer.json");
    let text = read(&path)?;
    let tokenizer: tokenizers::Tokenizer = text.parse().map_err(|error| error::unreadable(&path, error))?;
    let config: Json = read_json(&folder.join("tokenizer_config.json"))?;
    let template = match (folder.join("chat_template.jinja"), config["chat_template"].as_str()) {
        (file, _) if file.exists() => read(&file)?,
        (_, Some(template)) => template.to_owned(),
        (_, None) => return Err(chat::no_template()),
    };
    let mut metadata = vec![(chat::TOKENIZER.to_owned(), Value::String(text))];
    metadata.push((chat::TEMPLATE.to_owned(), Value::String(template)));
    for name in ["bos_token", "eos_token"] {
        let token = config[name].as_str().or(config[name]["content"].as_str());
        if let Some(id) = token.and_then(|token| tokenizer.token_to_id(token)) {
            metadata.push((format!("tokenizer.ggml.{name}_id"), Value::U32(id)));
        }
    }
    Ok(metadata)
}

/// Writes the model in `folder` to `out`.
pub fn to_gguf(folder: &Path, out: &Path, on_progress: &mut dyn FnMut(LoadProgress)) -> Result<(), Error> {
    let config = Config::read(folder)?;
    let family = Family::named(&config.model_type)?;
    let metadata = [config.metadata(), describe_chat(folder)?].concat();

    let files: Vec<_> = shards(folder)?.iter().map(|file| folder.join(file)).collect();
    let unreadable = |error| error::unreadable(folder, error);
    // SAFETY: the maps are only read, and only here. Nothing in this process writes to the files meanwhile.
    let source = unsafe { MmapedSafetensors::multi(&files) }.map_err(unreadable)?;
    let names: Vec<String> = source.tensors().into_iter().map(|(name, _)| name).collect();
    let mut tensors = Vec::new();
    for (index, original) in names.iter().enumerate() {
        let name = NAMES.iter().fold(original.clone(), |name, (from, to)| name.replace(from, to));
        let heads = match family {
            Family::Llama if name.contains(".attn_q.") => Some(config.num_attention_heads),
            Family::Llama if name.contains(".attn_k.") => Some(config.key_heads()),
            _ => None,
        };
        let tensor = source.load(original, &Device::Cpu).and_then(|tensor| quantise(tensor, heads));
        tensors.push((name, tensor.map_err(unreadable)?));
        on_progress(LoadProgress::Converting { done: index as u64 + 1, total: names.len() as u64 });
    }
    write(out, &metadata, &tensors).map_err(|error| error::unwritable(out, error))
}

/// With `heads`, also interleaves each head's two halves, which is how GGUF stores Llama's queries and keys.
fn quantise(mut tensor: Tensor, heads: Option<u32>) -> candle_core::Result<QTensor> {
    if let Some(heads) = heads {
        let shape = tensor.shape().clone();
        let half = tensor.dim(0)? / heads.max(1) as usize / 2;
        tensor = tensor.reshape((heads as usize, 2, half, ()))?.transpose(1, 2)?.reshape(shape)?;
    }
    let fits = matches!(tensor.dims(), [_, columns] if columns % GgmlDType::Q8_0.block_size() == 0);
    QTensor::quantize(&tensor.to_dtype(DType::F32)?, if fits { GgmlDType::Q8_0 } else { GgmlDType::F32 })
}

fn write(out: &Path, metadata: &[(String, Value)], tensors: &[(String, QTensor)]) -> candle_core::Result<()> {
    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    let mut file = BufWriter::new(File::create(out)?);
    gguf_file::write(&mut file, &metadata, &tensors)?;
    file.flush()?;
    Ok(file.get_ref().sync_all()?)
}

fn read(path: &Path) -> Result<String, Error> {
    fs::read_to_string(path).map_err(|error| error::unreadable(path, error))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    serde_json::from_str(&read(path)?).map_err(|error| error::unreadable(path, error))
}
