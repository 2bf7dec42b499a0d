//! Everything that one test uses, across files. Where a name could mean several things, all of them count.

use crate::{
    outline::{Kind, Outline, TOP, Unit},
    project::Project,
    source::DEEPEST,
};
use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
    rc::Rc,
};

/// A unit or a scope, with its file.
#[derive(Clone)]
pub(crate) struct Place {
    pub file: Rc<Outline>,
    pub index: usize,
}

impl Place {
    pub fn new(file: &Rc<Outline>, index: usize) -> Self {
        Self { file: file.clone(), index }
    }

    pub fn unit(&self) -> &Unit {
        &self.file.units[self.index]
    }

    fn id(&self) -> (*const Outline, usize) {
        (Rc::as_ptr(&self.file), self.index)
    }
}

pub(crate) struct Reach<'a> {
    project: &'a Project<'a>,
    /// The units found so far.
    pub units: Vec<Place>,
    found: HashSet<(*const Outline, usize)>,
    /// The scopes whose setup has been taken.
    entered: Vec<Place>,
    /// The classes and modules whose definitions can be had as members.
    opened: Vec<Place>,
    searched: HashSet<((*const Outline, usize), String)>,
}

impl<'a> Reach<'a> {
    fn new(project: &'a Project<'a>) -> Self {
        let (found, searched) = Default::default();
        Self { project, units: Vec::new(), found, entered: Vec::new(), opened: Vec::new(), searched }
    }

    /// What `test` uses when it runs in `scope`, which is its own unless it is inherited.
    pub fn of(project: &'a Project<'a>, test: &Place, scope: &Place, shared: &[Rc<Outline>]) -> Self {
        let mut reach = Self::new(project);
        reach.take(test.clone());
        let around: Vec<Place> = scope.file.chain(scope.index).map(|index| Place::new(&scope.file, index)).collect();
        for scope in &around {
            reach.enter(scope, true);
        }
        let shared: Vec<Place> = shared.iter().map(|file| Place::new(file, TOP)).collect();
        for scope in &shared {
            reach.enter(scope, false);
        }
        let (mut members, mut requests, mut next) = (BTreeSet::new(), BTreeSet::new(), 0);
        while next < reach.units.len() {
            while let Some(place) = reach.units.get(next).cloned() {
                members.extend(place.unit().mentions.members.iter().cloned());
                requests.extend(place.unit().mentions.requests.iter().cloned());
                reach.follow(&place);
                next += 1;
            }
            for scope in reach.opened.clone() {
                members.iter().chain(&requests).for_each(|name| reach.search(&scope, name));
            }
            for scope in reach.entered.clone() {
                let methods = scope.file.scopes[scope.index].by_name.keys();
                let used = methods.filter(|name| name.strip_prefix('.').is_some_and(|name| members.contains(name)));
                used.for_each(|name| reach.search(&scope, name));
            }
            for scope in around.iter().chain(&shared) {
                requests.iter().for_each(|name| reach.request(scope, name));
            }
        }
        reach
    }

    pub fn asserts(&self) -> bool {
        self.units.iter().any(|place| place.unit().asserts)
    }

    /// Whether `path` was read as a module, so that only the parts that the test uses count.
    pub fn loaded(&self, path: &Path) -> bool {
        self.entered.iter().any(|scope| scope.file.path == path)
    }

    fn take(&mut self, unit: Place) {
        if self.found.insert(unit.id()) {
            self.units.push(unit);
        }
    }

    fn enter(&mut self, scope: &Place, is_within: bool) {
        if self.entered.iter().any(|entered| entered.id() == scope.id()) {
            return;
        }
        self.entered.push(scope.clone());
        for &index in &scope.file.scopes[scope.index].common {
            match &scope.file.units[index].kind {
                Kind::Setup => self.take(Place::new(&scope.file, index)),
                Kind::Header if is_within => self.take(Place::new(&scope.file, index)),
                // Loading a helper runs its statements, whether or not the test uses its names.
                Kind::Import { module, .. } | Kind::Glob { module } => _ = self.load(&scope.file, module),
                _ => {}
            }
        }
    }

    fn load(&mut self, from: &Outline, module: &str) -> Vec<Place> {
        let files: Vec<Place> = self.project.module(&from.path, module).iter().map(|f| Place::new(f, TOP)).collect();
        files.iter().for_each(|file| self.enter(file, false));
        files
    }

    fn open(&mut self, scope: Place) {
        if self.opened.iter().all(|opened| opened.id() != scope.id()) {
            self.search(&scope, "default");
            self.opened.push(scope);
        }
    }

    /// Takes what `name` means in one scope.
    fn search(&mut self, scope: &Place, name: &str) {
        for &index in scope.file.named(scope.index, name) {
            self.take(Place::new(&scope.file, index));
        }
        for &index in &scope.file.scopes[scope.index].common {
            let Kind::Glob { module } = &scope.file.units[index].kind else { continue };
            if self.searched.insert(((Rc::as_ptr(&scope.file), index), name.into())) {
                self.load(&scope.file, module).iter().for_each(|file| self.search(file, name));
            }
        }
    }

    /// Like `search`, but another file's import of a library is nothing to this test.
    fn request(&mut self, scope: &Place, name: &str) {
        let is_library = |index: &usize| match &scope.file.units[*index].kind {
            Kind::Import { module, .. } => self.project.module(&scope.file.path, module).is_empty(),
            _ => false,
        };
        let named = scope.file.named(scope.index, name);
        if named.is_empty() || !named.iter().all(is_library) {
            self.search(scope, name);
        }
    }

    fn follow(&mut self, place: &Place) {
        let (file, unit) = (&place.file, place.unit());
        // A unit's own names lead to whatever redefines it.
        for name in unit.mentions.names.iter().chain(&unit.names) {
            file.chain(unit.scope).for_each(|scope| self.search(&Place::new(file, scope), name));
        }
        for module in &unit.mentions.modules {
            self.load(file, module).into_iter().for_each(|module| self.open(module));
        }
        if let Some(inner) = unit.inner {
            self.enter(&Place::new(file, inner), true);
            self.open(Place::new(file, inner));
        }
        let Kind::Import { module, member } = &unit.kind else { return };
        for scope in self.load(file, module) {
            match member {
                Some(member) => [member, "default"].iter().for_each(|name| self.search(&scope, name)),
                None => self.open(scope),
            }
        }
    }
}

/// The tests that the class `scope` inherits and does not override.
pub(crate) fn inherited(project: &Project, scope: &Place) -> Vec<Place> {
    let (mut classes, mut tests, mut next) = (vec![scope.clone()], Vec::new(), 0);
    while let Some(class) = classes.get(next).filter(|_| next < DEEPEST).cloned() {
        for (index, unit) in class.file.units.iter().enumerate().filter(|_| next > 0) {
            let Kind::Test(name) = &unit.kind else { continue };
            if unit.scope == class.index && classes[..next].iter().all(|sub| sub.file.named(sub.index, name).is_empty())
            {
                tests.push(Place::new(&class.file, index));
            }
        }
        for base in &class.file.scopes[class.index].bases {
            let mut reach = Reach::new(project);
            for name in base {
                let scopes = std::mem::take(&mut reach.opened);
                let scopes = if scopes.is_empty() { vec![Place::new(&class.file, TOP)] } else { scopes };
                scopes.iter().for_each(|scope| reach.search(scope, name));
                let mut at = 0;
                while let Some(place) = reach.units.get(at).cloned() {
                    if matches!(place.unit().kind, Kind::Import { .. }) {
                        reach.follow(&place);
                    }
                    at += 1;
                }
            }
            classes.extend(reach.units.iter().filter_map(|place| Some(Place::new(&place.file, place.unit().inner?))));
        }
        next += 1;
    }
    tests
}
