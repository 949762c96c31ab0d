//! Export of spans to an OpenTelemetry collector.

use bursar_client::{Error, Result};
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use std::sync::OnceLock;
use tracing_subscriber::{Layer, registry::LookupSpan};

const ENDPOINTS: [&str; 2] = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"];

/// A static, because the bridge ends the process without unwinding.
static PROVIDER: OnceLock<SdkTracerProvider> = OnceLock::new();

/// Sends spans in batches, if the environment names a collector. Its client blocks, so call this
/// outside a runtime.
pub fn layer<S>() -> Result<Option<impl Layer<S>>>
where
    S: tracing::Subscriber + for<'a> LookupSpan<'a>,
{
    if ENDPOINTS.iter().all(|name| std::env::var_os(name).is_none_or(|url| url.is_empty())) {
        return Ok(None);
    }
    // The cause would repeat the URL, which can hold a key.
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build();
    let exporter =
        exporter.map_err(|_| Error::invalid("An OTEL_EXPORTER_OTLP_ variable is malformed."))?;
    let provider = PROVIDER.get_or_init(|| {
        let resource = Resource::builder().with_service_name("bursar").build();
        SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(exporter).build()
    });
    Ok(Some(tracing_opentelemetry::layer().with_tracer(provider.tracer("bursar"))))
}

pub fn flush() {
    if PROVIDER.get().is_some_and(|provider| provider.shutdown().is_err()) {
        tracing::warn!("the last spans did not reach the collector");
    }
}
