//! Kills what is left of a command's session. Programs such as `timeout`, and shells with job control, put their
//! children in new process groups, which a signal to the command's own group does not reach.

use std::collections::HashSet;
use std::fs;

use rustix::process::{Pid, Signal, kill_process_group};

/// A process can start a new group while the others are being killed, so the search is repeated up to this many times.
const SEARCHES: usize = 10;

/// This function blocks. It does nothing on a system that has no `/proc`.
pub(super) fn kill(session: Pid) {
    let mut killed = HashSet::from([session]);
    for _ in 0..SEARCHES {
        let new_groups: Vec<_> = groups_in(session).filter(|group| killed.insert(*group)).collect();
        if new_groups.is_empty() {
            return;
        }
        for group in new_groups {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// The sessions that the descendants of a process have started. A signal to that process's group does not reach them.
#[derive(Default)]
pub struct DetachedSessions(HashSet<Pid>);

impl DetachedSessions {
    pub async fn kill(self) {
        let kill_one = |session| {
            let _ = kill_process_group(session, Signal::KILL);
            kill(session);
        };
        crate::blocking(move || self.0.into_iter().for_each(kill_one)).await;
    }
}

/// `leader` leads a session of its own, which is left out. This function blocks.
pub(super) fn started_by(leader: Pid) -> DetachedSessions {
    let all: Vec<_> = process_ids().filter_map(Ids::of).collect();
    let mut family = HashSet::from([leader]);
    let mut sessions = HashSet::new();
    loop {
        let known = family.len();
        for process in &all {
            if family.contains(&process.parent) && family.insert(process.id) {
                sessions.insert(process.session);
            }
        }
        if family.len() == known {
            break;
        }
    }
    sessions.remove(&leader);
    DetachedSessions(sessions)
}

struct Ids {
    id: Pid,
    parent: Pid,
    group: Pid,
    session: Pid,
}

fn groups_in(session: Pid) -> impl Iterator<Item = Pid> {
    // Asking for each session is far cheaper than reading each process's file. The function of `rustix` cannot return
    // 0, which is the session of a kernel thread.
    let is_member = move |id: &Pid| {
        let own = nix::unistd::getsid(Some(nix::unistd::Pid::from_raw(id.as_raw_pid())));
        own.is_ok_and(|own| own.as_raw() == session.as_raw_pid())
    };
    process_ids().filter(is_member).filter_map(Ids::of).map(|process| process.group)
}

fn process_ids() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

impl Ids {
    fn of(id: Pid) -> Option<Self> {
        let stat = fs::read(format!("/proc/{}/stat", id.as_raw_pid())).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The program's name can hold any character. After it come the state, the parent, the group and the session.
        let mut fields = stat.rsplit_once(") ")?.1.split(' ').skip(1);
        let mut next_id = || Pid::from_raw(fields.next()?.parse().ok().filter(|id| *id > 0)?);
        Some(Self { id, parent: next_id()?, group: next_id()?, session: next_id()? })
    }
}
