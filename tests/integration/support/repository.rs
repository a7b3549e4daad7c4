//! Git repositories in a workspace, as real git sees them.

use super::*;

pub const GIT_USER: &str =
    "git config --global user.name First; git config --global user.email first@example.com
    git config --global init.defaultBranch main; git config --global protocol.file.allow always
    git config --global gc.autoDetach false; git config --global core.editor true";

/// One `KEY => VALUE` a line. It fails if a repository does not pass `git fsck`.
const STATE: &str = r#"export GIT_OPTIONAL_LOCKS=0 LC_ALL=C
    find . -name '*.git' -type d -prune -o -type f -exec sha1sum {} + | sed -E 's/^(\S+)  (.*)/file \2 => \1/' | sort
    for dir in $(find . -name HEAD -path '*.git/*' -not -path '*/logs/*' -not -path '*/refs/*' -printf '%h\n' | sort); do
        g() { git --git-dir=$dir --work-tree=. "$@"; }
        {
            echo "HEAD => $(< $dir/HEAD)"
            g for-each-ref --format='%(refname) => %(objectname)' | sed '/^refs.stash /d'
            g ls-files --stage -t | sed -E 's/^(.*) ([0-3])\t(.*)/index \3 \2 => \1/'
            [ ! -s $dir/logs/refs/stash ] || g log -g --format='stash %H => %gs%norder %gd => %H' refs/stash --
            [ ! -e $dir/config ] || g config --local --list | sed 's/=/ => /; s/^/config /'
            find $dir/hooks $dir/rebase-merge $dir/MERGE_HEAD -type f -not -name '*.sample' -exec sha1sum {} + 2>/dev/null |
                sed -E 's/^(\S+)  (.*)/\2 => \1/' | sort || true
        } | sed "s|^|$dir |"
        [ -e $dir/commondir ] || g fsck --no-dangling --no-progress >&2
    done"#;

impl Workspace {
    /// With three commits on main, a branch `side` with one more, a tag and a stash.
    pub async fn with_repository(self, init: &str) -> Self {
        self.sh(&format!(
            "{GIT_USER}; git init -q {init}
            for n in 1 2 3; do seq 9 > lines; echo $n > file; git add .; git commit -qm $n; done
            git switch -qc side; echo side > other; git add .; git commit -qm side; git switch -q main
            git tag -am first v1 HEAD~; echo stashed > file; git stash -q"
        ))
        .await;
        self
    }

    /// Its files, and all that git says of each repository in it.
    pub async fn git_state(&self) -> String {
        self.sh(STATE).await
    }

    pub async fn command(&self, line: &str) -> Run {
        self.run(json!({"command": format!("set -e; {line}")})).await
    }

    pub async fn newest(&self) -> Value {
        self.items("/checkpoints?limit=1").await[0].take()
    }

    pub async fn undo_newest(&self) -> Value {
        let route = format!("/checkpoints/{}/undo", self.newest().await["id"].as_str().unwrap());
        self.post(&route, json!({})).await.json()
    }
}

impl Run {
    pub async fn undo(&self, request: Value) -> Reply {
        self.client.post(&format!("/runs/{}/undo", self.id), request).await
    }

    pub async fn copy(&self) -> Workspace {
        Workspace {
            client: self.client.clone(),
            id: self.get("").await["workspace_id"].as_str().unwrap().into(),
        }
    }
}

pub async fn repository() -> (Server, Workspace) {
    let (server, workspace) = workspace().await;
    (server, workspace.with_repository("").await)
}

/// The same choice for each conflict of an error.
pub fn settled(error: &Value, choice: Value) -> Value {
    let resolution = |one: &Value| json!({"encoded_path": one["encoded_path"], "version": one["version"], "choice": choice});
    error["conflicts"].as_array().unwrap().iter().map(resolution).collect()
}

/// What it says happened in git.
pub fn in_git(answer: &Value) -> Vec<String> {
    let line = |(repository, summary): (String, String)| {
        if repository.is_empty() { summary } else { format!("{repository}: {summary}") }
    };
    column(&answer["git"], "repository")
        .into_iter()
        .zip(column(&answer["git"], "summary"))
        .map(line)
        .collect()
}
