//! The cache's files under damage, crowding and other users. The driver's use of it is tested with the `weftcl` command.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use tempfile::TempDir;
use weft_cache::{Cache, Key, Usage};

const SLOW: Duration = Duration::from_secs(1);

fn cache(limit: u64) -> (TempDir, Cache) {
    let home = tempfile::tempdir().unwrap();
    let cache = Cache::in_folder(home.path().join("new/weftcl"), limit, SLOW).unwrap();
    (home, cache)
}

fn files(cache: &Cache) -> Vec<PathBuf> {
    let children = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    children(cache.path().into()).flat_map(children).collect()
}

#[test]
fn only_slow_results_are_kept_and_a_later_one_replaces_them() {
    let ((_home, cache), key) = (cache(1 << 20), Key::of(&("ab", "c")));
    cache.store(key, &1, SLOW / 2);
    assert!(cache.load::<i32>(key).is_none() && !cache.path().exists());
    cache.store(key, &2, SLOW);
    cache.store(key, &3, SLOW);
    assert_eq!([cache.load(key), cache.load(Key::of(&("a", "bc")))], [Some(3), None]);
    assert_eq!(cache.usage().unwrap(), Usage { entries: 1, bytes: 4096 });
    cache.clear().unwrap();
    assert_eq!((cache.load::<i32>(key), cache.usage().unwrap()), (None, Usage::default()));
}

#[test]
fn any_damage_is_a_miss() {
    let ((_home, cache), key) = (cache(1 << 20), Key::of(&1));
    cache.store(Key::of(&2), &"another value", SLOW);
    let other = fs::read(&files(&cache)[0]).unwrap();
    cache.clear().unwrap();
    cache.store(key, &"the value", SLOW);
    let (file, whole) = (&files(&cache)[0], fs::read(&files(&cache)[0]).unwrap());
    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
    for damaged in (0..whole.len()).flat_map(|at| [whole[..at].to_vec(), flipped(at)]).chain([other]) {
        fs::write(file, damaged).unwrap();
        assert_eq!(cache.load::<String>(key), None);
    }
    fs::write(file, whole).unwrap();
    assert_eq!(cache.load::<String>(key).unwrap(), "the value");
}

#[test]
fn what_others_could_have_written_is_not_trusted() {
    let ((_home, cache), key) = (cache(1 << 20), Key::of(&1));
    cache.store(key, &7, SLOW);
    for (path, mode) in [(cache.path().into(), 0o700), (files(&cache).remove(0), 0o600)] {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, mode);
        fs::set_permissions(&path, Permissions::from_mode(mode | 0o002)).unwrap();
        assert_eq!(cache.load::<i32>(key), None);
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        assert_eq!(cache.load(key), Some(7));
    }
}

#[test]
fn the_limit_evicts_what_is_unused_and_what_a_killed_writer_left() {
    const LIMIT: u64 = 16 * 3 * 4096;
    let ((_home, cache), favourite) = (cache(LIMIT), Key::of(&"favourite"));
    cache.store(favourite, &0, SLOW);
    let draft = files(&cache)[0].with_file_name(".tmpdraft");
    fs::write(&draft, "half of an ent").unwrap();
    for number in 0..400 {
        // File times are coarse, so the others are aged by hand.
        for file in files(&cache) {
            fs::File::open(file).unwrap().set_modified(SystemTime::UNIX_EPOCH + SLOW * (1 + number)).unwrap();
        }
        _ = fs::File::open(&draft).map(|draft| draft.set_modified(SystemTime::UNIX_EPOCH));
        assert_eq!(cache.load(favourite), Some(0));
        cache.store(Key::of(&number), &number, SLOW);
        assert!(cache.usage().unwrap().bytes <= LIMIT);
    }
    cache.store(Key::of(&"huge"), &vec![0u8; LIMIT as usize], SLOW);
    assert!(!draft.exists() && cache.load::<Vec<u8>>(Key::of(&"huge")).is_none());
}

#[test]
fn readers_writers_and_cleaners_never_see_a_wrong_value() {
    let (_home, cache) = cache(16 * 4 * 4096);
    let hits = |thread: u8| {
        let is_hit = |round: &u32| {
            let number = (round * 7 + u32::from(thread)) as u8 % 40;
            let (key, value) = (Key::of(&number), vec![number; 5000]);
            let loaded = cache.load::<Vec<u8>>(key).inspect(|loaded| assert_eq!(*loaded, value));
            cache.store(key, &value, SLOW);
            if round % 100 == 99 {
                cache.clear().unwrap();
            }
            loaded.is_some()
        };
        (0..300).filter(is_hit).count()
    };
    let threads = std::thread::scope(|scope| {
        [0, 1, 2, 3].map(|thread| scope.spawn(move || hits(thread))).map(|thread| thread.join().unwrap())
    });
    assert!(threads.iter().sum::<usize>() > 0);
}
