//! Pulls an image from an OCI registry. The library checks each manifest and blob against its digest.

use std::io::{BufReader, Read, Seek, Write};
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use choir_daemon_rpc::{BuiltRoot, REGISTRY_PASSWORD, REGISTRY_USERNAME};
use choir_types::{format, headline};
use futures::TryStreamExt;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::OciDescriptor;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use serde_json::Value;

use crate::finish::IMAGE_FACTS;
use crate::layer;
use crate::root::Root;

const MOST_LAYERS: usize = 256;
const SILENT_FOR: Duration = Duration::from_secs(120);

pub async fn pull(root: &mut Root, name: &str) -> Result<()> {
    let reference: Reference = name.parse().map_err(|error| {
        anyhow!("{name} is not an image's name: {error}. Write it as `python:3.13-slim` or `ghcr.io/owner/name:tag`.")
    })?;
    let login = match [REGISTRY_USERNAME, REGISTRY_PASSWORD].map(std::env::var) {
        [user, Ok(password)] => RegistryAuth::Basic(user.unwrap_or("token".into()), password),
        _ => RegistryAuth::Anonymous,
    };
    // As with Docker, a registry on the same machine needs no TLS.
    let is_local = is_local(reference.registry());
    let mut client =
        client_for(if is_local { ClientProtocol::Http } else { ClientProtocol::Https })?;
    let mut found = client.pull_manifest_and_config(&reference, &login).await;
    if is_local && found.as_ref().is_err_and(may_want_tls) {
        client = client_for(ClientProtocol::Https)?;
        found = client.pull_manifest_and_config(&reference, &login).await;
    }
    let (manifest, digest, config) = found.map_err(|error| explain(name, error))?;
    let config: Value = serde_json::from_str(&config)?;
    let (ours, theirs) =
        (crate::debian::architecture()?, config["architecture"].as_str().unwrap_or_default());
    ensure!(
        theirs == ours,
        "{name} is for {:?}, and this machine is {ours}. Choose another image.",
        headline(theirs)
    );
    let count = manifest.layers.len();
    ensure!(count <= MOST_LAYERS, "{name} has over {MOST_LAYERS} layers. Choose another image.");
    println!("{name} is {digest}");

    for (place, descriptor) in manifest.layers.iter().enumerate() {
        println!(
            "Layer {} of {count}: {}",
            place + 1,
            format::bytes(descriptor.size.unsigned_abs())
        );
        let blob = download(&client, &reference, descriptor, root.most_bytes).await;
        let unpacked =
            blob.and_then(|blob| layer::unpack(root, decompressed(&descriptor.media_type, blob)?));
        unpacked.map_err(|error| anyhow!("Layer {} of {name} is refused. {error:#}", place + 1))?;
    }
    let assignments = config["config"]["Env"].as_array().into_iter().flatten();
    let pairs = assignments.filter_map(|line| line.as_str()?.split_once('='));
    let facts = BuiltRoot {
        image_digest: Some(digest),
        variables: pairs.map(|(name, value)| (name.into(), value.into())).collect(),
        ..BuiltRoot::default()
    };
    Ok(root.write(IMAGE_FACTS, serde_json::to_vec(&facts)?)?)
}

/// All of it goes through the gate, so that `localhost` is the server's and not the builder's.
fn client_for(protocol: ClientProtocol) -> Result<Client> {
    let gate = std::env::var("https_proxy").ok();
    Ok(Client::try_from(ClientConfig {
        protocol,
        https_proxy: gate.clone(),
        http_proxy: gate,
        read_timeout: Some(SILENT_FOR),
        ..ClientConfig::default()
    })?)
}

fn is_local(registry: &str) -> bool {
    let host = registry.split(':').next().unwrap_or_default();
    ["localhost", "host.choir.internal"].contains(&host)
        || host.parse::<std::net::Ipv4Addr>().is_ok_and(|address| address.is_loopback())
}

fn may_want_tls(error: &OciDistributionError) -> bool {
    match error {
        OciDistributionError::RegistryError { envelope, .. } => envelope.errors.is_empty(),
        OciDistributionError::UnauthorizedError { .. }
        | OciDistributionError::AuthenticationFailure(_) => false,
        _ => true,
    }
}

/// Whole and checked, before any of it is unpacked.
async fn download(
    client: &Client,
    reference: &Reference,
    descriptor: &OciDescriptor,
    most: u64,
) -> Result<std::fs::File> {
    let mut left = descriptor.size.unsigned_abs();
    ensure!(left <= most, "It is over {}. Raise `sandbox_disk`.", format::binary_bytes(most));
    let mut file = tempfile::tempfile_in(std::env::home_dir().unwrap_or_default())?;
    let mut blob = client.pull_blob_stream(reference, descriptor).await?.stream;
    while let Some(chunk) = blob.try_next().await? {
        left = left
            .checked_sub(chunk.len() as u64)
            .ok_or(anyhow!("It is larger than its manifest says."))?;
        file.write_all(&chunk)?;
    }
    file.rewind()?;
    Ok(file)
}

fn decompressed(media_type: &str, blob: std::fs::File) -> Result<Box<dyn Read>> {
    let blob = BufReader::new(blob);
    Ok(match media_type.rsplit(['.', '+']).next() {
        Some("gzip") => Box::new(BufReader::new(flate2::bufread::MultiGzDecoder::new(blob))),
        Some("zstd") => Box::new(ruzstd::decoding::StreamingDecoder::new(blob)?),
        Some("tar") => Box::new(blob),
        _ => bail!("Its type is {}, which is no file system.", headline(media_type)),
    })
}

fn explain(name: &str, error: OciDistributionError) -> anyhow::Error {
    match error {
        OciDistributionError::UnauthorizedError { .. }
        | OciDistributionError::AuthenticationFailure(_) => anyhow!(
            "The registry refused {name}. Check the name. For a private image, set the variable {REGISTRY_USERNAME}, and the secret {REGISTRY_PASSWORD} for the registry's hosts."
        ),
        OciDistributionError::RequestError(error) => {
            anyhow!(
                "The registry of {name} could not be reached: {}.",
                anyhow::Error::from(error).root_cause()
            )
        }
        // The gate says why.
        OciDistributionError::ServerError { code: 502, .. } => {
            anyhow!("The registry of {name} could not be reached.")
        }
        other => anyhow!(
            "{name} could not be pulled. Check its name and tag. {}",
            other.to_string().chars().take(500).collect::<String>()
        ),
    }
}
