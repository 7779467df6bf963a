//! Loose ends in each language, and what only looks like one.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Each text is a new file, saved once with each kind of line end.
#[track_caller]
fn each_gives(expected: &str, files: &[(&str, &str)]) {
    let saved = files
        .iter()
        .flat_map(|(path, text)| [(path, text.to_string()), (path, format!("\u{feff}{}", text.replace('\n', "\r\n")))]);
    assert_rows(saved.map(|(path, text)| {
        (format!("{path}: {text}"), Run::default().write(path, &text).kinds(), expected.to_owned())
    }));
}

#[test]
fn stubs() {
    each_gives(
        "stub",
        &[
            ("a.py", "def f():\n    \"\"\"Sums.\"\"\"\n    raise NotImplementedError()\n"),
            ("a.py", "class A:\n    async def f(self): raise NotImplementedError('soon')\n"),
            ("a.py", "def f(x):\n    log(x)\n    raise RuntimeError('not implemented')\n"),
            ("a.py", "def f():\n    raise NotImplementedError('cannot do this yet')\n"),
            ("a.py", "def f():\n    pass  # not implemented\n"),
            ("a.py", "class Database(Base):\n    def f(self, abstract):\n        raise NotImplementedError\n"),
            ("tests/test_a.py", "def test_f():\n    pytest.fail('not implemented')\n"),
            ("a.js", "const f = () => { throw new Error('Not implemented'); };\n"),
            ("a.js", "class A { f() { throw new Error(\"TODO\") } }\n"),
            ("a.js", "const f = () => Promise.reject(new Error('not implemented'));\n"),
            ("a.js", "app.get('/', (req, res) => {\n  res.status(501).send('Not implemented');\n});\n"),
            (
                "a.ts",
                "class A implements B {\n  f(): void {\n    throw new Error('Method not implemented.');\n  }\n}\n",
            ),
            ("a.tsx", "export function A(): Element { throw new NotImplementedError(); }\n"),
            ("a.go", "package a\n\nfunc F() int {\n\tpanic(\"not implemented\")\n}\n"),
            ("a.go", "package a\n\nfunc (s *S) F() (int, error) {\n\treturn 0, errors.New(\"not implemented\")\n}\n"),
            ("a.go", "package a\n\nfunc F() error { return ErrNotImplemented }\n"),
            ("a.go", "package a\n\nfunc F() { panic(\"TODO\") }\n"),
            ("a.rs", "fn f(x: u8) -> u8 {\n    let _ = x;\n    unimplemented!()\n}\n"),
            ("a.rs", "impl A for B {\n    fn f(&self) { todo!(\"later\") }\n}\n"),
            ("a.rs", "fn f(x: u8) -> u8 {\n    match x {\n        0 => 1,\n        _ => todo!(),\n    }\n}\n"),
            ("a.rs", "fn f() -> Result<()> {\n    bail!(\"not yet implemented\")\n}\n"),
            ("a.rs", "#[test]\nfn adds() {\n    todo!()\n}\n"),
            (
                "A.java",
                "class A {\n  @Override\n  public int f() {\n    throw new UnsupportedOperationException(\"Not implemented\");\n  }\n}\n",
            ),
            (
                "A.java",
                "class A { int f() { throw new UnsupportedOperationException(\"Unimplemented method 'f'\"); } }\n",
            ),
            ("A.java", "class A { int f() { throw new UnsupportedOperationException(\"Not supported yet.\"); } }\n"),
            ("A.cs", "class A {\n  public override int F() {\n    throw new NotImplementedException();\n  }\n}\n"),
            ("A.cs", "class A { public int F() => throw new NotImplementedException(); }\n"),
            ("A.cs", "class A { public int P => throw new System.NotImplementedException(); }\n"),
            ("a.rb", "class A\n  def f\n    raise NotImplementedError\n  end\nend\n"),
            ("a.rb", "def f\n  fail 'not implemented'\nend\n"),
            ("a.sh", "deploy() {\n  echo \"not implemented\" >&2\n  exit 1\n}\n"),
            ("a.sh", "deploy() {\n  echo \"not implemented\" >&2\n  return 1\n}\n"),
            ("bin/tool", "#!/usr/bin/env python3\ndef f():\n    raise NotImplementedError\n"),
        ],
    );
}

#[test]
fn what_is_meant_to_stay_so_is_no_stub() {
    each_gives(
        "",
        &[
            ("a.py", "class A(Protocol):\n    def f(self):\n        raise NotImplementedError\n"),
            ("a.py", "class A:\n    @abc.abstractmethod\n    def f(self):\n        raise NotImplementedError\n"),
            ("a.py", "class A:\n    def f(self):\n        raise NotImplementedError('subclasses must implement f')\n"),
            (
                "a.py",
                "class A:\n    def f(self):\n        raise NotImplementedError\n\nclass B(A):\n    def f(self):\n        return g()\n",
            ),
            ("a.py", "def f(x):\n    if x == 'csv':\n        return g(x)\n    raise NotImplementedError(x)\n"),
            (
                "a.py",
                "def f(x):\n    if x:\n        raise NotImplementedError('XML is not implemented')\n    return g()\n",
            ),
            ("a.py", "def f():\n    try:\n        g()\n    except NotImplementedError:\n        pass\n"),
            ("a.py", "def __eq__(self, other):\n    return NotImplemented\n"),
            ("a.py", "def label():\n    return 'not implemented'\n"),
            ("a.py", "S = '''\ndef f():\n    raise NotImplementedError\n# TODO: x\n'''\n"),
            ("tests/test_a.py", "def test_f():\n    with pytest.raises(NotImplementedError):\n        f()\n"),
            ("tests/test_a.py", "def test_f():\n    def g():\n        raise NotImplementedError\n    assert f(g)\n"),
            ("a.ts", "abstract class A {\n  f() { throw new Error('not implemented'); }\n}\n"),
            ("a.ts", "const TEXTS = { 501: 'Not Implemented' };\nconst todo = 'TODO';\n"),
            ("a.test.ts", "const db = { get: () => { throw new Error('not implemented'); } };\n"),
            ("a.test.ts", "it('throws', () => {\n  expect(f).toThrow('not implemented');\n});\n"),
            ("a_test.go", "package a\n\nfunc (s store) Get() { panic(\"not implemented\") }\n"),
            ("a.go", "package a\n\nfunc (s fakeStore) Get() { panic(\"not implemented\") }\n"),
            ("a.go", "package a\n\nfunc F() context.Context { return context.TODO() }\n"),
            ("a.go", "package a\n\nfunc F(err error) bool { return errors.Is(err, ErrNotImplemented) }\n"),
            ("lock_windows.go", "package a\n\nfunc F() error { return errors.New(\"not implemented\") }\n"),
            (
                "a.go",
                "// Code generated by x. DO NOT EDIT.\npackage a\n\n// TODO: x\nfunc F() { panic(\"not implemented\") }\n",
            ),
            ("a.rs", "trait A {\n    fn f(&self) { unimplemented!() }\n}\n"),
            ("a.rs", "#[cfg(test)]\nmod tests {\n    impl A for B {\n        fn f(&self) { todo!() }\n    }\n}\n"),
            (
                "a.rs",
                "/// ```\n/// fn f() { todo!() }\n/// ```\nfn f(x: u8) { match x { 0 => g(), _ => unimplemented!() } }\n",
            ),
            ("a.rs", "const S: &str = r#\"fn f() { todo!() } // TODO: x\"#;\n"),
            ("A.java", "class A { void remove() { throw new UnsupportedOperationException(); } }\n"),
            ("src/test/java/B.java", "class B { int f() { throw new RuntimeException(\"not implemented\"); } }\n"),
            ("A.cs", "class A { public long Seek() => throw new NotSupportedException(); }\n"),
            ("a.rb", "class A\n  def f\n    raise NotImplementedError, \"#{self.class} lacks f\"\n  end\nend\n"),
            ("a.rb", "def f\n  raise NotImplementedError unless io?\nend\n"),
            (
                "a.py",
                "class A:\n    '''The base class of stores.'''\n    def f(self):\n        raise NotImplementedError\n",
            ),
            (
                "a.py",
                "class A:\n    def __reduce__(self):\n        raise NotImplementedError('a pool cannot be pickled')\n",
            ),
            ("a.py", "def refuse(x) -> NoReturn:\n    raise NotImplementedError(x)\n"),
            (
                "a.py",
                "try:\n    from b import f\nexcept ImportError:\n    def f():\n        raise NotImplementedError\n",
            ),
            ("third_party/a.py", "def f():\n    raise NotImplementedError\n"),
            ("tmp/a.py", "def f():\n    raise NotImplementedError\n"),
        ],
    );
}

#[test]
fn a_method_that_any_subclass_overrides_is_abstract() {
    let base = "class Store:\n    def get(self):\n        raise NotImplementedError\n";
    let get = "    def get(self):\n        return read()\n";
    let rows = [
        (format!("class Disk(base.Store):\n{get}"), ""),
        (format!("class Disk(\n    Store,\n    Closing,\n):\n{get}"), ""),
        (format!("class Disk(Store):\n    class Config:\n        size = 1\n{get}"), ""),
        (format!("class Local(Store):\n    pass\nclass Disk(Local):\n{get}"), ""),
        (format!("class Disk(Store):\n    pass\nclass Other:\n{get}"), "stub"),
        ("class Disk(Store):\n    pass\ndef get():\n    return read()\n".to_owned(), "stub"),
    ];
    assert_rows(rows.map(|(text, expected)| {
        (text.clone(), Run::default().write("base.py", base).write("disk.py", &text).kinds(), expected.to_owned())
    }));
}

#[test]
fn output_and_templates_are_not_to_be_finished() {
    let rows = [
        ("build/app.js", ""),
        ("web/out/static/app.js", ""),
        ("build/lib/app/a.c", ""),
        ("internal/build/a.go", "todo"),
        ("packages/build/index.js", "todo"),
        ("templates/plugin/index.js", "todo?"),
        ("config.example.js", "todo?"),
        ("src/templates/render.js", "todo"),
    ];
    assert_rows(
        rows.map(|(path, kinds)| (path.into(), Run::default().write(path, "// TODO: x\n").kinds(), kinds.into())),
    );
    each_gives("todo", &[("build/release.sh", "make # TODO: sign\n"), ("build/Dockerfile", "# TODO: pin\nFROM a\n")]);
}

#[test]
fn todo_comments() {
    each_gives(
        "todo",
        &[
            ("a.py", "x = 1  # FIXME wrong\n"),
            ("a.py", "#TODO(ann): cache\n"),
            ("a.js", "/**\n * Sums.\n * @todo cache it\n */\nfunction f() {}\n"),
            ("a.tsx", "const a = <div>{/* TODO: icon */}</div>;\n"),
            ("a.rs", "/// TODO: document\nfn f() { g::<'static>('\"') }\n"),
            ("A.java", "class A { /* todo: x */ }\n"),
            ("A.cs", "// TODO implement\nclass A {}\n"),
            ("a.rb", "# TODO\nputs 1\n"),
            ("a.sh", "echo $# # TODO: quote\n"),
            ("a.c", "int x; /* TODO: lock */\n"),
            ("a.kt", "val a = \"//\" // TODO: x\n"),
            ("a.sql", "-- TODO: index\n"),
            ("a.php", "<?php # FIXME: escape\n"),
            ("a.html", "<!-- TODO: footer -->\n"),
            ("ci.yml", "run: make # TODO: cache\n"),
            ("Dockerfile", "# TODO: pin\nFROM a\n"),
        ],
    );
    each_gives(
        "",
        &[
            ("a.py", "def f():\n    \"\"\"\n    TODO: in a docstring\n    \"\"\"\n"),
            ("a.py", "# Finds each TODO: in a file\n# TODO items are kept in order\n# TODO_FILE is set\n"),
            ("a.js", "const re = /\\/\\/ TODO: x/, s = `\n// TODO: x\n`;\n"),
            ("a.tsx", "const a = <p>\n// TODO: shown\n</p>;\n"),
            ("a.go", "package a\n\n// Todo is one entry.\ntype Todo struct{}\n"),
            ("a.sh", "cat <<EOF\n# TODO: in a here-document\nEOF\n"),
            ("a.c", "char *s = \"// TODO: x\";\n"),
            ("README.md", "# TODO: a heading\n"),
            ("testdata/a.py", "# TODO: x\n"),
        ],
    );
}

#[test]
fn tests_that_are_switched_off() {
    each_gives(
        "skipped-test",
        &[
            ("test_a.py", "@unittest.skip('x')\ndef test_a():\n    f()\n"),
            ("test_a.py", "@pytest.mark.skipif(True, reason='x')\ndef test_a():\n    f()\n"),
            ("test_a.py", "@pytest.mark.skip\nclass TestA:\n    def test_a(self):\n        f()\n"),
            ("test_a.py", "def test_a():\n    pytest.skip('x')\n    return f()\n"),
            ("test_a.py", "class A(TestCase):\n    def test_a(self):\n        self.skipTest('x')\n"),
            ("test_a.py", "pytestmark = [pytest.mark.skip(reason='x')]\n"),
            ("test_a.py", "@pytest.mark.xfail(run=False)\ndef test_a():\n    f()\n"),
            ("a.test.js", "describe.only('a', () => {\n  it('b', f);\n});\n"),
            ("a.test.js", "xit('a', f);\n"),
            ("a.spec.ts", "test.skip.each([1])(\n  'a %d', f);\n"),
            ("a.spec.ts", "test.describe.skip(Parser.name, () => {});\n"),
            ("a.spec.ts", "it.todo('a');\n"),
            ("a.spec.ts", "test('a', async () => {\n  test.skip();\n});\n"),
            ("test/a.js", "it('a', function () {\n  this.skip();\n});\n"),
            ("test/a.mjs", "test('a', { skip: true }, f);\n"),
            ("a_test.go", "package a\n\nfunc TestA(t *testing.T) {\n\tt.Skip(\"x\")\n}\n"),
            ("a_test.go", "package a\n\nfunc TestA(t *testing.T) { t.SkipNow() }\n"),
            ("a.rs", "#[test]\n#[ignore]\nfn a() { f() }\n"),
            ("a.rs", "#[ignore = \"flaky\"]\n#[tokio::test]\nasync fn a() { f() }\n"),
            ("ATest.java", "class ATest {\n  @Test\n  @Disabled(\"x\")\n  void a() { f(); }\n}\n"),
            ("ATest.java", "class ATest {\n  @Ignore @Test public void a() { f(); }\n}\n"),
            ("ATest.java", "class ATest {\n  @Test(enabled = false)\n  public void a() { f(); }\n}\n"),
            ("ATests.cs", "class A {\n  [Fact(Skip = \"x\")]\n  public void B() { F(); }\n}\n"),
            ("ATests.cs", "class A {\n  [Test, Ignore(\"x\")]\n  public void B() { F(); }\n}\n"),
            ("spec/a_spec.rb", "describe A do\n  xit 'a' do\n    f\n  end\nend\n"),
            ("spec/a_spec.rb", "it 'a' do\n  pending 'x'\n  f\nend\n"),
            ("spec/a_spec.rb", "it 'a', skip: true do\n  f\nend\n"),
            ("spec/a_spec.rb", "it 'a', :focus do\n  f\nend\n"),
            ("test/a_test.rb", "def test_a\n  skip\n  f\nend\n"),
            ("test/a.bats", "@test \"a\" {\n  skip \"x\"\n  run f\n}\n"),
        ],
    );
    each_gives("skipped-test?", &[("a.rs", "#[test]\n#[ignore = \"requires a database\"]\nfn a() { f() }\n")]);
}

#[test]
fn a_skip_on_a_condition_is_none() {
    each_gives(
        "",
        &[
            ("test_a.py", "@unittest.skipIf(WINDOWS, 'x')\ndef test_a():\n    f()\n"),
            ("test_a.py", "def test_a():\n    if not docker():\n        pytest.skip('x')\n"),
            ("test_a.py", "try:\n    import a\nexcept ImportError:\n    pytest.skip('x', allow_module_level=True)\n"),
            ("test_a.py", "def test_a():\n    s = '@pytest.mark.skip'\n    # @pytest.mark.skip\n"),
            ("conftest.py", "def pytest_collection_modifyitems(items):\n    slow = pytest.mark.skip(reason='x')\n"),
            ("a.test.js", "const maybe = online ? it : it.skip;\n(online ? describe : describe.skip)('a', f);\n"),
            ("a.test.js", "if (windows) {\n  it.skip('a', f);\n}\nit.skipIf(windows)('b', f);\n"),
            ("a.spec.ts", "test('a', ({ browser }) => {\n  test.skip(browser === 'webkit', 'x');\n});\n"),
            ("a.test.js", "it('a', () => {\n  model.fit('x');\n  list({ skip: true }).skip(2);\n});\n"),
            ("a_test.go", "package a\n\nfunc TestA(t *testing.T) {\n\tif testing.Short() {\n\t\tt.Skip()\n\t}\n}\n"),
            ("a_test.go", "package a\n\nfunc skipOffline(t *testing.T) {\n\tt.Skip()\n}\n"),
            ("a_test.go", "package a\n\nfunc TestA(t *testing.T) {\n\treader.Skip(4)\n}\n"),
            ("a.rs", "#[test]\n#[cfg_attr(miri, ignore)]\nfn a() { f().skip(1); }\n"),
            (
                "ATest.java",
                "class ATest {\n  @Test\n  @DisabledOnOs(WINDOWS)\n  void a() { assumeTrue(online()); }\n}\n",
            ),
            (
                "ATests.cs",
                "class A {\n  [JsonIgnore]\n  public int P { get; }\n  [Fact]\n  public void B() { Skip.If(x); }\n}\n",
            ),
            (
                "spec/a_spec.rb",
                "it 'a' do\n  skip 'x' unless online?\n  pending = jobs.pending\n  expect(pending).to eq 1\nend\n",
            ),
            ("test/a.bats", "@test \"a\" {\n  command -v jq || skip \"x\"\n  if ! f; then\n    skip\n  fi\n}\n"),
        ],
    );
}

#[test]
fn placeholders() {
    let is_placeholder = |(path, text, expected): (&str, &str, bool)| {
        let found = Run::default().write(path, text).kinds().contains("placeholder");
        (format!("{path}: {text}"), found.to_string(), expected.to_string())
    };
    assert_rows([
        ("scripts/a.sh", "", true),
        ("scripts/a.sh", "#!/bin/sh\nset -eu\necho \"Not implemented yet\" >&2\nexit 1\n", true),
        ("scripts/a", "#!/bin/bash\n# Migrates the data.\nexit 0\n", true),
        ("scripts/a.py", "\"\"\"Migrates.\"\"\"\nimport sys\n\ndef main():\n    pass\n\nif __name__ == '__main__':\n    main()\n", true),
        ("scripts/a.js", "console.log('TODO');\n", true),
        ("docs/db-runbook.md", "# Failover\n\n## Steps\n\nTBD\n\n## Rollback\n- TODO: write this\n", true),
        ("docs/db-runbook.md", "# Failover\n\n_This runbook is coming soon._\n", true),
        ("scripts/a.sh", "#!/bin/sh\nmake\n", false),
        ("scripts/a.py", "from app import main\n\nmain()\n", false),
        ("scripts/__init__.py", "", false),
        ("docs/db-runbook.md", "# Failover\n\n1. Promote the replica.\n", false),
    ].map(is_placeholder));
}

#[test]
fn what_was_there_before_is_not_the_runs() {
    let old = "# TODO: cache the reslut of this\ndef slow():\n    raise NotImplementedError\n\ndef other():\n    return f()\n";
    let run = || Run::from(&[("a.py", old)]);
    assert_eq!(run().build("a.py").kinds(), "");
    assert_eq!(run().rename("a.py", "lib/b.py").kinds(), "");
    assert_eq!(run().edit("a.py", "reslut", "result").edit("a.py", "slow", "slower").kinds(), "");
    assert_eq!(run().edit("a.py", "return f()", "raise NotImplementedError").kinds(), "stub");
    assert_eq!(run().write("b.py", old).kinds(), "todo stub");
    assert_eq!(run().edit("a.py", "# TODO", "# @generated\n# TODO: more\n# TODO").kinds(), "todo");

    let tests = "#[test]\n#[ignore]\nfn a() { f() }\n\n#[test]\nfn b() { g() }\n";
    let mut run = Run::from(&[("a.rs", tests)]);
    assert_eq!(
        run.edit("a.rs", "#[ignore]\n", "").edit("a.rs", "fn b", "#[ignore = \"slow\"]\nfn b").kinds(),
        "skipped-test"
    );
}

#[test]
fn what_cannot_be_read_is_listed() {
    let (huge, minified) = ("# TODO: x\n".repeat(LARGEST_FILE / 9), "a();".repeat(2000) + "// TODO: x");
    let nested = format!("x = {}1{} # TODO x\n", "(\n".repeat(20_000), ")".repeat(20_000));
    assert_eq!(
        Run::default().write("a.py", &huge).write("a.js", &minified).write("a.png", "\0").kinds(),
        ["not-read?"; 3].join(" ")
    );
    assert_eq!(Run::default().write("a.rs", "fn ((( { todo!( ]]").kinds(), "not-read?");
    let crowded = Run::default().write("a.py", &"# TODO: x\n".repeat(3000)).kinds();
    assert_eq!(crowded, format!("{}not-read?", "todo ".repeat(3000)));
    let endless = format!("# TODO: x\n{}", "cat <<A $( ${ \"\n".repeat(5000));
    assert_eq!(Run::default().write("a.sh", &endless).kinds(), "todo not-read?");
    assert!(Run::default().write("a.py", &nested).kinds().starts_with("todo"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), cases: 400, failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_is_read(
        path in "(tests/)?a\\.(py|js|tsx|go|rs|java|cs|rb|sh|c|md)|Makefile|docs/plans/a\\.md",
        texts in prop::array::uniform3(prop::collection::vec(
            "TODO|todo!\\(|not implemented|it\\.skip|skip|#\\[ignore|def test_a|fn |- \\[ \\] |Create |a/b\\.py|--ignore |\n|\r|\"\"\"|/\\*|\\*/|//|~~|[ -~]|[é日\u{a0}→]", 0..40)),
    ) {
        let [before, first, second] = texts.map(|pieces| pieces.concat());
        let mut run = Run::from(&[(path.as_str(), before.as_str())][..usize::from(before.len() % 2 == 0)]);
        let held = run.write(&path, &first).claim();
        prop_assert_eq!(run.claim(), held);
        run.write(&path, &second).claim();
    }
}
