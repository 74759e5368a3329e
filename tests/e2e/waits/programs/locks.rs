// Rust's own futex locks, each with a holder and a waiter. It lives until its input ends.

use std::sync::{Condvar, Mutex, RwLock};
use std::thread::{sleep, spawn};
use std::time::Duration;

static CONFIG: Mutex<u64> = Mutex::new(0);
static TABLE: RwLock<u64> = RwLock::new(0);
static QUEUE: Mutex<bool> = Mutex::new(false);
static HAS_WORK: Condvar = Condvar::new();

fn pause(milliseconds: u64) {
    sleep(Duration::from_millis(milliseconds));
}

#[inline(never)]
fn refresh() {
    let mut config = CONFIG.lock().unwrap();
    pause(30);
    *config += 1;
}

#[inline(never)]
fn lookup() {
    *CONFIG.lock().unwrap() += 1;
}

#[inline(never)]
fn rewrite() {
    let mut table = TABLE.write().unwrap();
    pause(30);
    *table += 1;
}

#[inline(never)]
fn query() {
    assert!(*TABLE.read().unwrap() < u64::MAX);
}

#[inline(never)]
fn await_work() {
    drop(HAS_WORK.wait_while(QUEUE.lock().unwrap(), |has_work| !*has_work));
}

fn main() {
    for work in [refresh, lookup, rewrite, query, await_work] {
        spawn(move || loop {
            work();
            pause(2);
        });
    }
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}
