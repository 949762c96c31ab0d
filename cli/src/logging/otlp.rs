//! Export of spans to an OpenTelemetry collector.

use bursar_client::{Error, Result};
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use tracing_subscriber::{Layer, registry::LookupSpan};

const ENDPOINTS: [&str; 2] = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"];

/// Sends spans in batches, and the last ones when it is dropped.
pub struct Export(SdkTracerProvider);

impl Export {
    /// Starts if the environment names a collector. Its client blocks, so call this outside a runtime.
    pub fn from_env() -> Result<Option<Export>> {
        if ENDPOINTS.iter().all(|name| std::env::var_os(name).is_none_or(|url| url.is_empty())) {
            return Ok(None);
        }
        // The cause would repeat the URL, which can hold a key.
        let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build();
        let exporter = exporter
            .map_err(|_| Error::invalid("An OTEL_EXPORTER_OTLP_ variable is malformed."))?;
        let resource = Resource::builder().with_service_name("bursar").build();
        let provider =
            SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(exporter);
        Ok(Some(Export(provider.build())))
    }

    /// The layer that feeds it.
    pub fn layer<S>(&self) -> impl Layer<S> + use<S>
    where
        S: tracing::Subscriber + for<'a> LookupSpan<'a>,
    {
        tracing_opentelemetry::layer().with_tracer(self.0.tracer("bursar"))
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        if self.0.shutdown().is_err() {
            tracing::warn!("the last spans did not reach the collector");
        }
    }
}
