//! The server's own model, from as few settings as will tell which it is.

use anyhow::{Result, bail};
use choir_api::{ModelApi, ModelId, ModelUpdate, ProviderPreset};
use choir_models::Model;

use crate::table::Values;

pub fn default_model(values: &Values) -> Result<Option<Model>> {
    let (url, key, model) =
        (values.model_url.clone(), values.model_key.clone(), values.model.clone());
    let (anthropic_key, openai_key) =
        (values.anthropic_api_key.clone(), values.openai_api_key.clone());
    let preset = url.as_deref().and_then(ProviderPreset::at);
    let api = match (values.model_api.or(preset.map(|preset| preset.api)), &url, &key) {
        (Some(api), ..) => api,
        (_, Some(url), _) if url.trim_end_matches('/').ends_with("/v1") => ModelApi::Openai,
        (_, _, Some(key)) if key.starts_with("sk-ant-") => ModelApi::Anthropic,
        (_, _, None) if anthropic_key.is_some() => ModelApi::Anthropic,
        (_, None, None) if openai_key.is_some() => ModelApi::Responses,
        (_, _, None) if openai_key.is_some() => ModelApi::Openai,
        (_, None, None) if model.is_none() => return Ok(None),
        // Guessing could send the key to the wrong company.
        _ => bail!(
            "Say which API the model speaks: set CHOIR_MODEL_API to anthropic, responses or openai."
        ),
    };
    let vendor_key = if api == ModelApi::Anthropic { anthropic_key } else { openai_key };
    let update = ModelUpdate {
        api,
        url,
        model,
        context_tokens: values.model_context_tokens,
        output_tokens: values.model_output_tokens,
        input_price: values.model_input_price,
        output_price: values.model_output_price,
        cache_read_price: values.model_cache_read_price,
        cache_write_price: values.model_cache_write_price,
        anthropic_workspace: values.model_anthropic_workspace.clone(),
        key: key.or(vendor_key),
    };
    let model = Model::new(ModelId::of_server(), update)?;
    if model.lacks_key() {
        bail!("{} needs an API key. Set CHOIR_MODEL_KEY.", model.url);
    }
    Ok(Some(model))
}
