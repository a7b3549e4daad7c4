//! Hands each call to the code that answers it.

use std::sync::Arc;

use choir_daemon_rpc::calls::{self, Call, Incoming, Never};
use choir_daemon_rpc::mux::Stream;
use choir_daemon_rpc::{BlockingChannel, Channel, Fault, PROTOCOL_VERSION, Status};

use crate::files::{
    apply, archive, browse, change, database, download, evidence, fetch, find, home, inspect,
    mirror, moved, outside, scan, search, sorted, tags, touches, transfer, trash, uploads, writers,
    zip,
};
use crate::processes::{self, Job, table};
use crate::{Daemon, exec, relay, usage, variables};

/// Runs a handler that streams, and ends the call with its outcome.
macro_rules! streamed {
    ($channel:ident, $handler:expr) => {{
        let mut $channel = $channel;
        let outcome = $handler.await;
        $channel.finish(outcome).await
    }};
}

pub async fn serve(daemon: Arc<Daemon>, stream: Stream) {
    let Some(incoming) = Incoming::read(stream).await else { return };
    daemon.root.keep_accessible();
    let Daemon { processes, terminals, monitor, background, services, .. } = &*daemon;
    let reading = FileThread { daemon: &daemon, makes_changes: false };
    let writing = FileThread { daemon: &daemon, makes_changes: true };
    match incoming {
        Incoming::Hello(_, channel) => channel.answer(Ok(PROTOCOL_VERSION)).await,
        Incoming::GetStatus(_, channel) => {
            let others = table::all().into_iter().filter(|one| !services.owns(one.job()));
            channel.answer(Ok(Status { processes: others.count() })).await
        }
        Incoming::GetUsage(_, channel) => {
            channel.answer(Ok(usage::measure(monitor, services).await)).await
        }
        Incoming::SetEnvironment(call, channel) => {
            let resolved = variables::resolve(call.0, daemon.gate, &daemon.passing_files);
            let outcome = resolved.map(|all| processes.set_environment(all));
            channel.answer(outcome.map_err(Fault::from)).await
        }
        Incoming::SyncHome(call, channel) => {
            writing.answer(channel, move |it| home::sync(&it.root.home, call.0))
        }
        Incoming::ReadSignIn(call, channel) => {
            reading.answer(channel, move |it| Ok(home::read_sign_in(&it.root.home, &call.0)))
        }
        Incoming::Notify(call, channel) => {
            let _ = monitor.notices.send(call.0);
            channel.answer(Ok(())).await
        }
        Incoming::WatchLimits(_, channel) => streamed!(channel, monitor.watch(&mut channel)),
        Incoming::WatchFolders(_, channel) => {
            streamed!(channel, daemon.watcher.report(&mut channel))
        }
        Incoming::WatchWrites(_, channel) => {
            streamed!(channel, daemon.tracker.report_quiet(&mut channel))
        }
        Incoming::WatchPorts(_, channel) => {
            streamed!(channel, daemon.ports.report(services, &mut channel))
        }
        Incoming::WatchGitGuard(_, channel) => match &daemon.git_guard {
            Some(guard) => streamed!(channel, guard.relay_questions(&mut channel)),
            None => channel.finish(Ok(())).await,
        },
        Incoming::GetGateCaller(call, channel) => {
            channel.answer(Ok(relay::caller(&daemon, call.stream, &call.permitted))).await
        }
        Incoming::Connect(call, channel) => daemon.ports.serve(call.0, channel).await,
        Incoming::LastOutput(call, channel) => {
            let lines = choir_screen::last_lines(&processes.tails.of(daemon.ports.job_on(call.0)));
            channel.answer(Ok(lines)).await
        }

        Incoming::Exec(call, channel) => {
            streamed!(channel, exec::serve(&daemon, call.0, &mut channel))
        }
        Incoming::EndJob(call, channel) => {
            Job::named(&call.0, false).end().await;
            channel.answer(Ok(())).await
        }
        Incoming::EndProcesses(call, channel) => {
            processes::end_gently(&call.0).await;
            channel.answer(Ok(())).await
        }
        Incoming::StartBackground(call, channel) => {
            channel.answer(background.start(&daemon, &call.spec, call.name)).await
        }
        Incoming::ListBackground(_, channel) => channel.answer(Ok(background.list())).await,
        Incoming::ReadBackground(call, channel) => {
            channel.answer(background.read(call.id, call.stop_first).await).await
        }

        Incoming::SetServices(call, channel) => {
            services.set(&daemon, call.0).await;
            channel.answer(Ok(())).await
        }
        Incoming::RestartService(call, channel) => {
            channel.answer(services.restart(&daemon, &call.0).await).await
        }
        Incoming::ListServices(_, channel) => channel.answer(Ok(services.list())).await,
        Incoming::AwaitServices(_, channel) => channel.answer(Ok(services.settled().await)).await,
        Incoming::WatchServices(_, channel) => streamed!(channel, services.report(&mut channel)),
        Incoming::ServiceLog(call, channel) => channel.answer(services.log(&call.0)).await,

        Incoming::OpenTerminal(call, channel) => {
            channel.answer(terminals.open(call.id, call.size)).await
        }
        Incoming::ListTerminals(_, channel) => channel.answer(Ok(terminals.ids())).await,
        Incoming::CloseTerminal(call, channel) => {
            channel.answer(terminals.close(&call.0).await).await
        }
        Incoming::TerminalPrograms(call, channel) => {
            channel.answer(terminals.programs(&call.0)).await
        }
        Incoming::AttachTerminal(call, channel) => {
            streamed!(channel, terminals.attach(&call.0, &mut channel))
        }
        Incoming::TakeTerminalUse(_, channel) => channel.answer(Ok(terminals.take_use())).await,
        Incoming::WatchTerminals(_, channel) => {
            streamed!(channel, terminals.report_quiet(&mut channel))
        }

        Incoming::Download(call, channel) => {
            let channel = channel.blocking();
            reading.run(move |it| download::serve(&it.root, &call.0, channel))
        }
        Incoming::Write(calls::Write(path), channel) => {
            writing.stream(channel, move |it, channel| {
                change::write(&it.root, &it.monitor, &path, channel).map_err(at(&path))
            })
        }
        Incoming::List(call, channel) => reading.answer(channel, move |it| {
            browse::list(&it.root, &call.path, &call.after).map_err(at(&call.path))
        }),
        Incoming::Stat(call, channel) => reading.answer(channel, move |it| {
            browse::stat(&it.root, &call.path, call.follows_link).map_err(at(&call.path))
        }),
        Incoming::Resolve(calls::Resolve(path), channel) => reading.answer(channel, move |it| {
            let parent = change::real_parent(&it.root, &path).ok();
            Ok([
                parent.and_then(|parent| parent.join(path.name()).ok()),
                it.root.resolve(&path).ok(),
            ])
        }),
        Incoming::MakeFolder(call, channel) => writing
            .answer(channel, move |it| change::make_folder(&it.root, &call.0).map_err(at(&call.0))),
        Incoming::Remove(call, channel) => writing
            .answer(channel, move |it| change::remove(&it.root, &call.0).map_err(at(&call.0))),
        Incoming::Move(call, channel) => {
            writing.answer(channel, move |it| change::rename(&it.root, &call.from, &call.to))
        }
        Incoming::Duplicate(call, channel) => writing
            .answer(channel, move |it| transfer::copy(&it.root, &it.monitor, &call.from, &call.to)),
        Incoming::WatchAround(call, channel) => reading.answer(channel, move |it| {
            let folder = it.root.resolve(&call.0)?.parent();
            folder.inspect(|folder| it.watcher.watch(&it.root.mounted(folder)));
            Ok(())
        }),

        Incoming::Search(calls::Search(query), channel) => reading.answer(channel, move |it| {
            search::search(&it.root, &query).map_err(at(&query.location))
        }),
        Incoming::ReadOutside(call, channel) => reading.stream(channel, move |it, channel| {
            outside::read(&it.root, &call.0, channel).map_err(at(&call.0))
        }),
        Incoming::ListOutside(call, channel) => {
            reading.answer(channel, move |it| outside::list(&it.root, &call.0).map_err(at(&call.0)))
        }
        Incoming::KeepOutput(_, channel) => {
            reading.stream(channel, |it, channel| it.outputs.keep(channel))
        }
        Incoming::WatchTouches(_, channel) => {
            reading.stream(channel, |it, channel| touches::serve(&it.root, &it.tracker, channel))
        }
        Incoming::Inspect(call, channel) => reading.stream(channel, move |it, channel| {
            inspect::serve(&it.root, it.tracker.file_bytes(), &call.0, channel)
        }),
        Incoming::GatherEvidence(_, channel) => {
            reading.stream(channel, |_, channel| evidence::serve(channel))
        }

        Incoming::Scan(call, channel) => reading.stream(channel, move |it, channel| {
            it.tracker.set_file_bytes(call.file_bytes);
            scan::serve(&it.root, &it.tracker, call.rescan, channel)
        }),
        Incoming::Fetch(call, channel) => reading.stream(channel, move |it, channel| {
            fetch::serve(&it.root, &it.tracker, &call.paths, call.is_held, channel)
        }),
        Incoming::HoldDatabase(call, channel) => {
            reading.stream(channel, move |it, channel| database::hold(&it.root, &call.0, channel))
        }
        Incoming::Writers(call, channel) => {
            reading.answer(channel, move |it| Ok(writers::of(&it.root, &it.tracker, &call.0)))
        }
        Incoming::Apply(call, channel) => {
            let thread = FileThread { daemon: &daemon, makes_changes: !call.is_own_past };
            thread.stream(channel, |it, channel| apply::serve(&it.root, it.is_probe, channel))
        }
        Incoming::Mirror(call, channel) => writing.answer(channel, move |it| {
            let monitor = &it.monitor;
            mirror::serve(
                &it.root,
                call.with_whole_home,
                monitor.disk.floor,
                monitor.began.elapsed(),
            )
        }),
        Incoming::SyncDisk(_, channel) => reading.answer(channel, |it| {
            Ok(rustix::fs::syncfs(it.root.folder(&choir_types::WsPath::root())?)?)
        }),
        Incoming::Pack(call, channel) => {
            reading.stream(channel, move |it, channel| archive::pack(&it.root, call.0, channel))
        }
        Incoming::Unpack(call, channel) => {
            writing.stream(channel, move |it, channel| archive::unpack(&it.root, call.0, channel))
        }

        Incoming::Browse(calls::Browse(browse), channel) => reading.answer(channel, move |it| {
            // First, so that no change falls between the listing and the watch.
            it.root.mounted_folder(&browse.path).iter().for_each(|folder| it.watcher.watch(folder));
            sorted::browse(&it.root, &browse).map_err(at(&browse.path))
        }),
        Incoming::Find(call, channel) => reading.answer(channel, move |it| {
            find::find(&it.root, &call.text, &call.path, call.in_contents)
        }),
        Incoming::FindMoved(call, channel) => {
            reading.answer(channel, move |it| Ok(moved::find(&it.root, &call.from, call.stamp)))
        }
        Incoming::GetTags(call, channel) => {
            reading.answer(channel, move |it| tags::read(&it.root, &call.0).map_err(at(&call.0)))
        }
        Incoming::Transfer(call, channel) => {
            writing.answer(channel, move |it| transfer::transfer(&it.root, &it.monitor, &call.0))
        }
        Incoming::Delete(call, channel) => writing.answer(channel, move |it| {
            let remove = |path: &_| change::remove(&it.root, path).map_err(at(path));
            transfer::for_each(&call.0, "deleted", remove).map(drop)
        }),
        Incoming::Trash(call, channel) => {
            writing.answer(channel, move |it| trash::put(&it.root, &call.0))
        }
        Incoming::ListTrash(_, channel) => writing.answer(channel, |it| Ok(trash::list(&it.root))),
        Incoming::Untrash(call, channel) => {
            writing.answer(channel, move |it| trash::restore(&it.root, &call.0))
        }
        Incoming::Purge(call, channel) => {
            writing.answer(channel, move |it| trash::purge(&it.root, call.0))
        }
        Incoming::Zip(call, channel) => {
            reading.stream(channel, move |it, channel| zip::serve(&it.root, &call.0, channel))
        }
        Incoming::BeginUpload(call, channel) => writing.answer(channel, move |it| {
            uploads::begin(&it.root, &it.monitor, &call.id, call.length)
        }),
        Incoming::GetUpload(call, channel) => {
            writing.answer(channel, move |it| uploads::state(&it.root, &call.0))
        }
        Incoming::AppendUpload(call, channel) => {
            writing.stream(channel, move |it, channel| uploads::append(&it.root, &call.0, channel))
        }
        Incoming::DropUpload(call, channel) => {
            writing.answer(channel, move |it| uploads::discard(&it.root, &call.0))
        }
        Incoming::Place(call, channel) => {
            writing.answer(channel, move |it| uploads::place(&it.root, &call.0))
        }
    }
}

fn at(place: &impl std::fmt::Display) -> impl FnOnce(Fault) -> Fault {
    move |fault| fault.at(place)
}

/// Work on files blocks, so each call has a thread of its own.
struct FileThread<'a> {
    daemon: &'a Arc<Daemon>,
    /// Whether it can put in the workspace what the workspace has never held.
    makes_changes: bool,
}

impl FileThread<'_> {
    fn answer<C: Call<Output = Never>>(
        &self,
        channel: Channel<C>,
        handler: impl FnOnce(&Daemon) -> Result<C::Reply, Fault> + Send + 'static,
    ) {
        self.stream(channel, |daemon, channel| channel.reply(&handler(daemon)?));
    }

    fn stream<C: Call>(
        &self,
        channel: Channel<C>,
        handler: impl FnOnce(&Daemon, &mut BlockingChannel<C>) -> Result<(), Fault> + Send + 'static,
    ) {
        let mut channel = channel.blocking();
        self.run(move |daemon| {
            let outcome = handler(daemon, &mut channel);
            channel.finish(outcome);
        });
    }

    fn run(&self, work: impl FnOnce(&Daemon) + Send + 'static) {
        let daemon = self.daemon.clone();
        self.spawn(Box::new(move || work(&daemon)));
    }

    fn spawn(&self, work: Box<dyn FnOnce() + Send>) {
        match self.daemon.git_guard.as_ref().filter(|_| self.makes_changes) {
            // An agent's file tools and a merge come this way, so it is held to the same rules.
            Some(guard) => drop(guard.spawner.run(|| std::thread::Builder::new().spawn(work))),
            None => drop(tokio::task::spawn_blocking(work)),
        }
    }
}
