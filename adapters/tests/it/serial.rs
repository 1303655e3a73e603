//! Serial lines, played by ptys.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use myhill_adapters::Interrupt;
use rustix::fs::{FlockOperation, Mode, OFlags, flock};
use rustix::termios::{ControlModes, InputModes, tcgetattr};
use serialport::{SerialPort, TTYPort};

use crate::support::{System, assert_mentions, blueprint, blueprint_in, eventually, say, sleep};

/// Plugs in a device at `link` that counts lines, and comes back as another port after `reboot`.
fn plug_in(link: PathBuf) -> TTYPort {
    let (mut device, port) = TTYPort::pair().unwrap();
    device.set_timeout(Duration::from_secs(60)).unwrap();
    std::os::unix::fs::symlink(port.name().unwrap(), &link).unwrap();
    say(&mut device, "left over\n");
    std::thread::spawn(move || {
        let mut count = 0;
        let mut device = BufReader::new(device);
        while let Some(Ok(line)) = (&mut device).lines().next() {
            count += 1;
            match &*line {
                "reset" => count = 0,
                "slow" => sleep(450),
                "reboot" => {
                    std::fs::remove_file(&link).unwrap();
                    drop(device);
                    sleep(100);
                    let _port = plug_in(link);
                    return sleep(60_000);
                }
                _ => {}
            }
            say(device.get_mut(), format!("{count}\n"));
        }
    });
    port
}

fn system(directory: &Path, rest: &str) -> System {
    let job = format!("inputs = ['a', 'slow']\n[system.serial]\npath = 'port'\n{rest}");
    System::of(&blueprint_in(&job, directory))
}

const RESET: &str = "[reset]\nsteps = [{ send = 'reset' }]";

#[test]
fn settings_reach_the_port_and_old_bytes_do_not_count() {
    let directory = tempfile::tempdir().unwrap();
    let port = plug_in(directory.path().join("port"));
    let settings = "baud = 9600\nstop-bits = 2\nflow-control = 'software'\nbyte-delay = '2ms'";
    let mut system = system(directory.path(), &format!("{settings}\n{RESET}"));
    assert_eq!([system.ask("a a"), system.ask("a a")], [["1", "2"], ["1", "2"]]);
    assert!(system.sul.exchange().elapsed >= Duration::from_millis(4));
    assert_eq!(port.baud_rate().unwrap(), 9600);
    assert_eq!(port.stop_bits().unwrap(), serialport::StopBits::Two);
    assert_eq!(port.flow_control().unwrap(), serialport::FlowControl::Software);
}

/// A pty drops the flag that adds a parity bit, but keeps those that say which and check it.
#[test]
fn parity_reaches_the_port() {
    for (parity, checked, odd) in
        [("none", false, false), ("even", true, false), ("odd", true, true)]
    {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("port");
        let _port = plug_in(path.clone());
        system(directory.path(), &format!("parity = '{parity}'\n{RESET}")).ask("a");
        let port = rustix::fs::open(path, OFlags::NOCTTY, Mode::empty()).unwrap();
        let modes = tcgetattr(port).unwrap();
        assert_eq!(modes.input_modes.contains(InputModes::INPCK), checked, "{parity}");
        assert_eq!(modes.control_modes.contains(ControlModes::PARODD), odd, "{parity}");
    }
}

#[test]
fn a_regular_file_is_no_port() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("port"), "").unwrap();
    let fault = system(directory.path(), RESET).try_ask("a").unwrap_err();
    assert!(!fault.retry);
    assert_mentions(&fault.to_string(), &["not a device"]);
}

#[test]
fn a_port_serves_one_adapter_at_a_time() {
    let directory = tempfile::tempdir().unwrap();
    let _port = plug_in(directory.path().join("port"));
    let rest = format!("[reply]\ntimeout = '300ms'\n{RESET}");
    let (mut first, mut second) =
        (system(directory.path(), &rest), system(directory.path(), &rest));
    first.ask("a");
    assert_mentions(&second.fault("a"), &["in use"]);
    drop(first);
    assert_eq!(second.ask("a"), ["1"]);
}

#[test]
fn a_late_reply_does_not_survive_a_reset() {
    let directory = tempfile::tempdir().unwrap();
    let _port = plug_in(directory.path().join("port"));
    let mut system = system(directory.path(), &format!("[reply]\ntimeout = '300ms'\n{RESET}"));
    assert_mentions(&system.incident("slow").1.detail, &["no complete reply"]);
    let outputs = system.try_ask("a a").or_else(|_| system.try_ask("a a"));
    assert_eq!(outputs.unwrap(), ["1", "2"]);
}

#[test]
fn a_port_that_vanishes_is_reopened() {
    let directory = tempfile::tempdir().unwrap();
    let _port = plug_in(directory.path().join("port"));
    let mut system =
        system(directory.path(), "[reset]\nsteps = [{ send = 'reboot', wait = 'over\\n' }]");
    assert_eq!([system.ask("a a"), system.ask("a a")], [["1", "2"], ["1", "2"]]);
}

#[test]
fn a_port_is_closed_for_a_command_unless_a_banner_is_due() {
    for (step, is_free) in
        [("{ send = 'reset' }", true), ("{ send = 'reset', wait = '0\\n' }", false)]
    {
        let directory = tempfile::tempdir().unwrap();
        let _port = plug_in(directory.path().join("port"));
        let run = "{ run = ['sh', '-c', ': > waiting; until [ -e done ]; do sleep 0.01; done'], timeout = '1m' }";
        let mut system = system(
            directory.path(),
            &format!("[reset]\nsteps = [{{ send = 'reset' }}, {run}, {step}]"),
        );
        let asked = std::thread::spawn(move || system.ask("a"));
        eventually(|| directory.path().join("waiting").exists());
        let port = rustix::fs::open(directory.path().join("port"), OFlags::NOCTTY, Mode::empty());
        let lock = flock(port.unwrap(), FlockOperation::NonBlockingLockExclusive);
        std::fs::write(directory.path().join("done"), "").unwrap();
        assert_eq!(lock.is_ok(), is_free);
        assert_eq!(asked.join().unwrap(), ["1"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_port_that_vanishes_is_closed_while_the_reset_waits() {
    for step in ["{ pause = '1h' }", "{ run = ['sleep', '3600'], timeout = '1h' }"] {
        let (device, port) = TTYPort::pair().unwrap();
        let name = port.name().unwrap();
        let job = format!(
            "inputs = ['a']\nsystem.serial.path = '{name}'\nreset.steps = [{{ send = 'go', wait = '' }}, {step}]"
        );
        let interrupt = Interrupt::default();
        let mut sul = blueprint(&job).probe(0, interrupt.clone());
        let reset = std::thread::spawn(move || sul.reset());
        let mut device = BufReader::new(device);
        device.get_mut().set_timeout(Duration::from_secs(60)).unwrap();
        device.read_line(&mut String::new()).unwrap();
        drop((device, port));
        // Another test may get a pty of the same name, but that one is not deleted.
        let gone = PathBuf::from(format!("{name} (deleted)"));
        let holds =
            |fd: std::fs::DirEntry| std::fs::read_link(fd.path()).is_ok_and(|to| to == gone);
        eventually(|| !std::fs::read_dir("/proc/self/fd").unwrap().flatten().any(holds));
        assert!(!reset.is_finished());
        interrupt.cancel.store(true, std::sync::atomic::Ordering::Relaxed);
        assert!(reset.join().unwrap().is_err());
    }
}
