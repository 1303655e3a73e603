//! Mappers turn input symbols into frames, and responses into output symbols.

mod input;
mod reserved;
mod rules;

use std::sync::Arc;

pub(crate) use input::{Connections, InputSpec, InputSpecs, compile_inputs};
pub(crate) use reserved::{CLOSED, HANG, Reserved, exit_name};
pub(crate) use rules::Rules;

use crate::error::Result;
use crate::reader::Response;
use crate::template::Values;

/// The mapper of one copy of the system. It may keep state from one reset to the next.
pub(crate) trait Mapper: Send {
    /// Starts a word, with the values that outlast a reset.
    fn reset(&mut self, values: &Values) -> Result<()>;

    /// The values of the current word, which reset scripts use and add to.
    fn values(&mut self) -> &mut Values;

    /// Hands the frames for an input to `send`.
    fn concretize(&mut self, input: &InputSpec, send: &mut dyn FnMut(&[u8])) -> Result<()>;

    /// Appends the symbol for `response` to `output`, and the rule for each frame to `matched`.
    fn name(
        &mut self,
        response: &Response,
        matched: &mut Vec<Option<usize>>,
        output: &mut String,
    ) -> Result<()>;
}

/// The default mapper: a template for each input, and rules for the outputs.
pub(crate) struct TemplateMapper {
    rules: Arc<Rules>,
    values: Values,
    frame: Vec<u8>,
}

impl TemplateMapper {
    pub fn new(rules: Arc<Rules>) -> Self {
        Self { rules, values: Values::new(), frame: Vec::new() }
    }
}

impl Mapper for TemplateMapper {
    fn reset(&mut self, values: &Values) -> Result<()> {
        self.values.clone_from(values);
        Ok(())
    }

    fn values(&mut self) -> &mut Values {
        &mut self.values
    }

    fn concretize(&mut self, input: &InputSpec, send: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.frame.clear();
        input.message.iter().for_each(|template| template.write(&self.values, &mut self.frame));
        send(&self.frame);
        Ok(())
    }

    fn name(
        &mut self,
        response: &Response,
        matched: &mut Vec<Option<usize>>,
        output: &mut String,
    ) -> Result<()> {
        self.rules.name(response, &mut self.values, matched, output);
        Ok(())
    }
}
