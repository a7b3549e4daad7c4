//! Bundles the browser's half of Choir and embeds it, so that `cargo build` and `cargo install`
//! each give a whole binary. It needs Node.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

const SOURCES: [&str; 5] =
    ["frontend/bundle.mjs", "frontend/js", "frontend/package-lock.json", "public", "style"];

fn main() -> Result<()> {
    let package = env::current_dir()?;
    let root = package.ancestors().nth(3).context("no project root")?;
    for source in SOURCES {
        println!("cargo::rerun-if-changed=../../../{source}");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let profile = env::var("DEP_CHOIR_WASM_PROFILE")?;
    let stage = Path::new(&env::var("DEP_CHOIR_WASM_FOLDER")?).join("stage");
    let site = out.join("site");

    install_packages(root, &stage)?;
    for folder in ["frontend/js", "public", "style"] {
        replace_folder(&root.join(folder), &stage.join(folder))?;
    }
    fs::copy(root.join("frontend/bundle.mjs"), stage.join("bundle.mjs"))?;
    replace_folder(&root.join("public"), &site)?;

    let module = PathBuf::from(env::var("DEP_CHOIR_WASM_MODULE")?);
    let wasm = split_wasm(&module, &stage.join("wasm"), &site, profile == "wasm-release")?;
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(wasm).out_name("choir").web(true)?.omit_default_module_path(true);
    bindgen
        .keep_lld_exports(true)
        .remove_name_section(profile != "wasm-dev")
        .remove_producers_section(true)
        .generate(stage.join("wasm"))?;
    fs::rename(stage.join("wasm/choir_bg.wasm"), site.join("choir.wasm"))?;
    run(Command::new("node").arg("bundle.mjs").arg(&site).current_dir(&stage))?;
    let brotli_quality = match &*profile {
        "wasm-dev" => None,
        "wasm-quick" => Some(5),
        _ => Some(11),
    };
    embed(&site, &out, brotli_quality)
}

fn install_packages(root: &Path, stage: &Path) -> Result<()> {
    let lock = fs::read(root.join("frontend/package-lock.json"))?;
    let installed = stage.join("installed-lock.json");
    if fs::read(&installed).is_ok_and(|installed| installed == lock) {
        return Ok(());
    }
    fs::create_dir_all(stage)?;
    for file in ["package.json", "package-lock.json"] {
        fs::copy(root.join("frontend").join(file), stage.join(file))?;
    }
    run(Command::new("npm").args(["ci", "--omit=dev", "--ignore-scripts"]).current_dir(stage))
        .context("Choir's build needs Node 20 or later, with npm")?;
    Ok(fs::write(installed, lock)?)
}

/// Puts the apps' code in files of its own in `site`, and their loader in `folder`. Returns the rest.
fn split_wasm(wasm: &Path, folder: &Path, site: &Path, is_release: bool) -> Result<PathBuf> {
    let (whole, rest) = (fs::read(wasm)?, folder.join("rest.wasm"));
    let mut options = wasm_split_cli_support::Options::new(&whole);
    (options.output_dir, options.main_out_path, options.main_module) =
        (folder, &rest, "./choir.js");
    let split =
        wasm_split_cli_support::transform(options).map_err(|error| anyhow::anyhow!("{error:?}"))?;
    for part in split.split_modules {
        let placed = site.join(part.file_name().unwrap_or_default());
        match is_release {
            true => compact(&part, &placed)?,
            false => fs::rename(&part, placed)?,
        }
    }
    Ok(rest)
}

/// Drops the functions' names, and the padding that let the splitter renumber them.
fn compact(part: &Path, to: &Path) -> Result<()> {
    let mut config = walrus::ModuleConfig::new();
    config.generate_name_section(false).generate_producers_section(false);
    config.parse_file(part)?.emit_wasm_file(to)
}

/// Writes a table of every file, plain and compressed, under a name made from their content.
fn embed(site: &Path, out: &Path, brotli_quality: Option<u32>) -> Result<()> {
    let mut files =
        fs::read_dir(site)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    if let Some(quality) = brotli_quality {
        // Side by side, since little else is left to build by now.
        std::thread::scope(|scope| {
            let jobs: Vec<_> =
                files.iter().map(|file| scope.spawn(move || compress(file, quality))).collect();
            jobs.into_iter().try_for_each(|job| job.join().ok().context("brotli panicked")?)
        })?;
    }
    let (mut table, mut build) = (String::new(), DefaultHasher::new());
    for file in files {
        let name = file.file_name().unwrap_or_default();
        (name, fs::read(&file)?).hash(&mut build);
        let brotli = match brotli_quality {
            Some(_) => format!("Some(include_bytes!({:?}))", file.with_added_extension("br")),
            None => "None".into(),
        };
        table += &format!(
            "Asset {{ name: {name:?}, plain: include_bytes!({file:?}), brotli: {brotli} }},\n"
        );
    }
    let build = format!("pub const BUILD: &str = \"{:016x}\";", build.finish());
    Ok(fs::write(
        out.join("assets.rs"),
        format!("{build}\npub static ASSETS: &[Asset] = &[{table}];"),
    )?)
}

fn compress(file: &Path, quality: u32) -> Result<()> {
    let mut compressed = Vec::new();
    brotli::CompressorWriter::new(&mut compressed, 4096, quality, 22)
        .write_all(&fs::read(file)?)?;
    Ok(fs::write(file.with_added_extension("br"), compressed)?)
}

fn replace_folder(from: &Path, to: &Path) -> Result<()> {
    let _ = fs::remove_dir_all(to);
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        match entry.file_type()?.is_dir() {
            true => replace_folder(&entry.path(), &to.join(entry.file_name()))?,
            false => drop(fs::copy(entry.path(), to.join(entry.file_name()))?),
        }
    }
    Ok(())
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    // Cargo reads our standard output as instructions.
    let status =
        command.stdout(std::io::stderr()).status().context(format!("{program} did not start"))?;
    ensure!(status.success(), "{program} failed");
    Ok(())
}
