//! `choir vm prepare`: makes a guest from the distribution's kernel and BusyBox.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const KERNEL: &str = "kernel";
/// Written last, so it also says that the guest is whole.
pub const FIRST_FILES: &str = "initramfs";

/// In the order of loading. One that is missing is taken to be built in.
const MODULES: [&str; 8] = [
    "virtio_ring",
    "virtio",
    "virtio_pci_legacy_dev",
    "virtio_pci_modern_dev",
    "virtio_pci",
    "fuse",
    "virtiofs",
    "virtio_console",
];
/// Debian's, then Ubuntu's. Each leads to the package of one version.
const KERNEL_PACKAGES: [&str; 2] = ["linux-image-cloud-amd64", "linux-image-virtual"];
const BY_HAND: &str = "Without apt, give --kernel, --modules and --busybox.";

pub struct Kernel {
    pub image: PathBuf,
    /// Holds its modules, at any depth.
    pub modules: PathBuf,
    /// Linked statically.
    pub busybox: PathBuf,
}

/// With no `kernel`, it fetches one with apt, and installs nothing on the host. Returns its name.
pub fn prepare(folder: &Path, kernel: Option<Kernel>) -> io::Result<String> {
    fs::create_dir_all(folder)?;
    let scratch = tempfile::tempdir_in(folder)?;
    let Kernel { image, modules, busybox } = kernel.map_or_else(|| fetch(scratch.path()), Ok)?;
    let root = scratch.path().join("first");
    let mut names = Vec::from(["bin", "dev", "modules", "root"].map(String::from));
    names.iter().try_for_each(|name| fs::create_dir_all(root.join(name)))?;
    let mut add = |name: String, content: Vec<u8>| {
        names.push(name.clone());
        write(&root.join(name), &content, 0o755)
    };
    add("init".into(), include_bytes!("init.sh").into())?;
    add("bin/busybox".into(), read(&busybox)?)?;
    let files = files_beneath(&modules);
    for (number, name) in MODULES.iter().enumerate() {
        if let Some(module) =
            files.iter().find(|file| name_of(file).starts_with(&format!("{name}.ko")))
        {
            add(format!("modules/{number}-{name}.ko"), unpacked(module)?)?;
        }
    }
    let list = scratch.path().join("list");
    fs::write(&list, names.join("\n") + "\n")?;
    let mut cpio = Command::new(root.join("bin/busybox"));
    let archive = output(
        cpio.args(["cpio", "-o", "-H", "newc", "-R", "0:0"])
            .current_dir(&root)
            .stdin(File::open(list)?),
    )?;
    for (name, content) in [(KERNEL, read(&image)?), (FIRST_FILES, archive)] {
        write(&scratch.path().join(name), &content, 0o644)?;
    }
    [KERNEL, FIRST_FILES]
        .iter()
        .try_for_each(|name| fs::rename(scratch.path().join(name), folder.join(name)))?;
    // The sandbox's user must be able to read it, whatever the umask.
    fs::set_permissions(folder, fs::Permissions::from_mode(0o755))?;
    Ok(name_of(&image))
}

fn fetch(scratch: &Path) -> io::Result<Kernel> {
    let needed_by = |package: &str, kind: &str| {
        let listed =
            output(Command::new("apt-cache").env("LC_ALL", "C").args(["depends", package])).ok()?;
        let listed = String::from_utf8_lossy(&listed);
        let mut needed = listed.lines().filter_map(|line| line.trim().strip_prefix("Depends: "));
        needed.find(|name| name.starts_with(kind)).map(String::from)
    };
    let image = KERNEL_PACKAGES.iter().find_map(|package| needed_by(package, "linux-image-"));
    let image = image.ok_or_else(|| {
        io::Error::other(format!("apt knows no kernel package. Run `sudo apt update`. {BY_HAND}"))
    })?;
    let mut download = Command::new("apt-get");
    download.args(["download", "busybox-static", &image]).args(needed_by(&image, "linux-modules-"));
    output(download.current_dir(scratch))?;
    let unpacked = scratch.join("packages");
    for package in files_beneath(scratch) {
        output(Command::new("dpkg-deb").arg("--extract").arg(package).arg(&unpacked))?;
    }
    let files = files_beneath(&unpacked);
    let find = |folder: &str, name: &str| {
        let is_it = |file: &&PathBuf| {
            name_of(file).starts_with(name)
                && file.parent().is_some_and(|parent| parent.ends_with(folder))
        };
        files
            .iter()
            .find(is_it)
            .cloned()
            .ok_or_else(|| io::Error::other(format!("The packages hold no {name}. {BY_HAND}")))
    };
    Ok(Kernel {
        image: find("boot", "vmlinuz")?,
        busybox: find("bin", "busybox")?,
        modules: unpacked,
    })
}

fn unpacked(module: &Path) -> io::Result<Vec<u8>> {
    let program = match module.extension().and_then(|extension| extension.to_str()) {
        Some("xz") => "xz",
        Some("zst") => "zstd",
        Some("gz") => "gzip",
        _ => return read(module),
    };
    output(Command::new(program).arg("-dc").arg(module))
}

fn files_beneath(top: &Path) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(top).into_iter().flatten();
    all.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

fn name_of(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into()
}

fn read(file: &Path) -> io::Result<Vec<u8>> {
    fs::read(file)
        .map_err(|error| io::Error::other(format!("{} cannot be read: {error}.", file.display())))
}

fn write(file: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let mut file = File::create(file)?;
    file.write_all(content)?;
    file.set_permissions(fs::Permissions::from_mode(mode))?;
    file.sync_all()
}

fn output(command: &mut Command) -> io::Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let ran = command.stderr(Stdio::piped()).output();
    let ran = ran.map_err(|error| {
        io::Error::other(format!("{program} cannot be run: {error}. Install it."))
    })?;
    let failure = || {
        io::Error::other(format!(
            "{program} failed: {}",
            String::from_utf8_lossy(&ran.stderr).trim()
        ))
    };
    ran.status.success().then_some(()).ok_or_else(failure).map(|()| ran.stdout)
}
