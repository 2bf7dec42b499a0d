//! Reads a GGUF file, with errors that name it.

use crate::{Error, error, matrix::Matrix};
use candle_core::{
    Device,
    quantized::{
        QTensor,
        gguf_file::{Content, Value},
    },
};
use std::{
    fmt::Display,
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
};

pub struct Gguf {
    pub content: Content,
    path: PathBuf,
    file: File,
}

impl Gguf {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(|error| error::unreadable(path, error))?;
        let content = Content::read(&mut BufReader::new(&file)).map_err(|error| {
            Error::new(
                format!("{} is not a GGUF file that can be read: {error}", path.display()),
                "for safetensors, name the folder; if the file is damaged, delete it and fetch it again",
            )
        })?;
        Ok(Self { content, path: path.to_owned(), file })
    }

    pub fn damaged(&self, why: impl Display) -> Error {
        error::unreadable(&self.path, why)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.content.metadata.get(key)?.to_string().ok().map(String::as_str)
    }

    pub fn integer(&self, key: &str) -> Option<usize> {
        Value::to_u64(self.content.metadata.get(key)?).ok()?.try_into().ok()
    }

    pub fn float(&self, key: &str) -> Option<f32> {
        self.content.metadata.get(key)?.to_f32().ok()
    }

    pub fn has(&self, tensor: &str) -> bool {
        self.content.tensor_infos.contains_key(tensor)
    }

    pub fn matrix(&self, name: &str, columns: usize) -> Result<Matrix, Error> {
        let matrix = Matrix::new(self.tensor(name)?).map_err(|error| self.damaged(format!("{name}: {error}")))?;
        self.expect_size(name, matrix.columns, columns).map(|()| matrix)
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>, Error> {
        let vector = self.tensor(name)?.dequantize(&Device::Cpu).and_then(|tensor| tensor.to_vec1());
        let vector = vector.map_err(|error| self.damaged(format!("{name}: {error}")))?;
        self.expect_size(name, vector.len(), length).map(|()| vector)
    }

    /// Sizes are checked once, while loading, so that the arithmetic can trust them.
    pub fn expect_size(&self, name: &str, found: usize, wanted: usize) -> Result<(), Error> {
        let wrong = || self.damaged(format!("{name} has a size of {found} where the rest of the model needs {wanted}"));
        (found == wanted).then_some(()).ok_or_else(wrong)
    }

    pub fn tensor(&self, name: &str) -> Result<QTensor, Error> {
        self.content.tensor(&mut &self.file, name, &Device::Cpu).map_err(|error| self.damaged(error))
    }
}
