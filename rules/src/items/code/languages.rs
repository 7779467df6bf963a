//! What differs between languages, as data.

use tree_sitter::Language as Tables;

pub struct Language {
    /// Endings and whole file names, with spaces between.
    names: &'static str,
    pub line_comments: &'static [&'static str],
    pub block_comments: &'static [(&'static str, &'static str)],
    /// Longer openers come first.
    pub quotes: &'static [Quote],
    pub grammar: Option<fn() -> Tables>,
    pub tests: &'static [Test],
    pub skips: &'static [Skip],
    /// A program, and not settings or markup.
    pub is_program: bool,
}

pub struct Quote {
    pub open: &'static str,
    pub close: &'static str,
    pub spans_lines: bool,
    pub has_escapes: bool,
}

/// How a test begins.
pub enum Test {
    /// A function whose name starts so.
    Named(&'static str),
    /// The function after one of these annotations.
    Annotated(&'static str),
    /// A call of one of these, whose first argument is the title.
    Titled(&'static str),
}

/// How a test is switched off. Each has its spellings, with spaces between.
#[derive(Clone, Copy)]
pub enum Skip {
    /// It stands before the test.
    Annotation(&'static str),
    /// It is called inside the test.
    Call(&'static str),
    /// It takes the place of `it` or `describe`.
    Title(&'static str),
    /// The same, and it switches all the other tests off.
    Focus(&'static str),
    /// An argument among others. It is matched whatever its spacing.
    Option(&'static str),
}

const fn quote(mark: &'static str, spans_lines: bool) -> Quote {
    Quote { open: mark, close: mark, spans_lines, has_escapes: true }
}

const fn raw(open: &'static str, close: &'static str) -> Quote {
    Quote { open, close, spans_lines: true, has_escapes: false }
}

const PLAIN: &[Quote] = &[quote("\"", false), quote("'", false)];
const TRIPLE: &[Quote] = &[quote("\"\"\"", true), quote("'''", true), quote("\"", false), quote("'", false)];
const DOUBLE: &[Quote] = &[quote("\"\"\"", true), quote("\"", false)];

const C: Language = Language {
    names: "c h cc cpp cxx hpp hh m mm kt kts scala swift dart groovy gradle zig sol proto v sv cu glsl hlsl wgsl d gleam hx odin prisma thrift",
    line_comments: &["//"],
    block_comments: &[("/*", "*/")],
    quotes: &[raw("R\"(", ")\""), quote("\"\"\"", true), quote("\"", false), quote("'", false)],
    grammar: None,
    tests: &[],
    skips: &[],
    is_program: true,
};
const HASH: Language = Language {
    names: "pl pm r jl ex exs nim cr gd ps1 psm1 tcl awk fish pyx mojo coffee",
    line_comments: &["#"],
    block_comments: &[],
    quotes: TRIPLE,
    ..C
};
const JAVASCRIPT: Language = Language {
    names: "js jsx mjs cjs",
    quotes: &[quote("`", true), quote("\"", false), quote("'", false)],
    grammar: Some(|| tree_sitter_javascript::LANGUAGE.into()),
    tests: &[Test::Titled("it test specify xit xtest fit Deno")],
    skips: &[
        Skip::Title(
            "it.skip test.skip describe.skip context.skip suite.skip specify.skip it.concurrent.skip test.concurrent.skip \
             test.serial.skip xit xtest xdescribe xcontext xspecify it.todo test.todo describe.todo test.fixme \
             describe.fixme QUnit.skip Deno.test.ignore it.skipIf(true) test.skipIf(true) describe.skipIf(true) \
             it.runIf(false) test.runIf(false)",
        ),
        Skip::Focus(
            "it.only test.only describe.only context.only suite.only specify.only it.concurrent.only \
             test.concurrent.only test.serial.only QUnit.only fit fdescribe",
        ),
        Skip::Call("this.skip t.skip ctx.skip context.skip test.skip() test.fixme() test.skip(true"),
        Skip::Option("skip:true skip:\" skip:' only:true"),
    ],
    ..C
};
const SHELL: Language = Language {
    names: "sh bash zsh ksh bats",
    quotes: PLAIN,
    grammar: Some(|| tree_sitter_bash::LANGUAGE.into()),
    tests: &[Test::Titled("@test It"), Test::Named("test")],
    skips: &[Skip::Call("skip startSkipping"), Skip::Title("xIt xDescribe xContext"), Skip::Focus("fIt fDescribe")],
    ..HASH
};
const PYTHON: Language = Language {
    names: "py pyw",
    grammar: Some(|| tree_sitter_python::LANGUAGE.into()),
    tests: &[Test::Named("test")],
    skips: &[
        Skip::Annotation(
            "mark.skip unittest.skip @skip mark.skipif(True unittest.skipIf(True @skipIf(True unittest.skipUnless(False \
             @skipUnless(False",
        ),
        Skip::Call("pytest.skip pytest.xfail self.skipTest SkipTest"),
        Skip::Option("run=False __test__=False"),
    ],
    ..HASH
};
const RUBY: Language = Language {
    names: "rb rake gemspec Rakefile Gemfile",
    block_comments: &[("=begin", "=end")],
    quotes: PLAIN,
    grammar: Some(|| tree_sitter_ruby::LANGUAGE.into()),
    tests: &[Test::Titled("it test specify scenario example xit xspecify xscenario fit"), Test::Named("test_")],
    skips: &[
        Skip::Title("xit xspecify xexample xscenario xdescribe xcontext xfeature"),
        Skip::Focus("fit fspecify fdescribe fcontext"),
        Skip::Call("skip pending omit"),
        Skip::Option("skip:true skip:\" skip:' pending:true pending:\" pending:' focus:true ,:skip ,:focus ,:pending"),
    ],
    ..HASH
};

static LANGUAGES: [Language; 21] = [
    PYTHON,
    JAVASCRIPT,
    Language {
        names: "ts mts cts",
        grammar: Some(|| tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()),
        ..JAVASCRIPT
    },
    Language { names: "tsx", grammar: Some(|| tree_sitter_typescript::LANGUAGE_TSX.into()), ..JAVASCRIPT },
    Language {
        names: "go",
        quotes: &[raw("`", "`"), quote("\"", false), quote("'", false)],
        grammar: Some(|| tree_sitter_go::LANGUAGE.into()),
        tests: &[Test::Named("Test"), Test::Titled("It XIt PIt FIt")],
        skips: &[
            Skip::Call(".Skip .Skipf .SkipNow"),
            Skip::Title("XIt PIt XDescribe PDescribe XContext PContext"),
            Skip::Focus("FIt FDescribe FContext"),
        ],
        ..C
    },
    Language {
        names: "rs",
        quotes: &[
            raw("r##\"", "\"##"),
            raw("r#\"", "\"#"),
            raw("r\"", "\""),
            raw("'\"", "'"),
            raw("'\\\"", "'"),
            quote("\"", true),
        ],
        grammar: Some(|| tree_sitter_rust::LANGUAGE.into()),
        tests: &[Test::Annotated("test rstest test_case")],
        skips: &[Skip::Annotation("#[ignore")],
        ..C
    },
    Language {
        names: "java",
        grammar: Some(|| tree_sitter_java::LANGUAGE.into()),
        tests: &[Test::Annotated("Test ParameterizedTest RepeatedTest TestFactory")],
        skips: &[
            Skip::Annotation("@Disabled @Ignore @org.junit.jupiter.api.Disabled @org.junit.Ignore"),
            Skip::Call("assumeTrue(false assumeFalse(true Assumptions.abort SkipException"),
            Skip::Option("enabled=false"),
        ],
        ..C
    },
    Language {
        names: "cs",
        quotes: &[raw("\"\"\"", "\"\"\""), raw("@\"", "\""), quote("\"", false), quote("'", false)],
        grammar: Some(|| tree_sitter_c_sharp::LANGUAGE.into()),
        tests: &[Test::Annotated("Fact Theory Test TestCase TestMethod DataTestMethod")],
        skips: &[
            Skip::Annotation("Ignore"),
            Skip::Call("Assert.Ignore Assert.Inconclusive Assert.Skip"),
            Skip::Option("Skip=\" Ignore=\""),
        ],
        ..C
    },
    RUBY,
    SHELL,
    C,
    HASH,
    Language { names: "php", line_comments: &["//", "#"], quotes: PLAIN, ..C },
    Language {
        names: "sql lua hs elm purs lean adb ads vhd vhdl",
        line_comments: &["--"],
        block_comments: &[("/*", "*/"), ("{-", "-}"), ("--[[", "]]")],
        quotes: PLAIN,
        ..C
    },
    Language {
        names: "clj cljs cljc edn el lisp scm rkt",
        line_comments: &[";"],
        quotes: &[quote("\"", true)],
        ..HASH
    },
    Language { names: "erl hrl", line_comments: &["%"], quotes: DOUBLE, ..HASH },
    Language { names: "ml mli fs fsx", block_comments: &[("(*", "*)")], quotes: DOUBLE, ..C },
    Language {
        names: "vue svelte astro",
        block_comments: &[("/*", "*/"), ("<!--", "-->")],
        quotes: JAVASCRIPT.quotes,
        ..C
    },
    Language { names: "css scss less jsonc json5", quotes: PLAIN, is_program: false, ..C },
    Language {
        names: "html htm xml csproj",
        line_comments: &[],
        block_comments: &[("<!--", "-->")],
        quotes: &[],
        is_program: false,
        ..C
    },
    Language {
        names: "yml yaml toml ini cfg conf properties tf hcl nix mk cmake bzl graphql Makefile Dockerfile Containerfile \
                Justfile justfile CMakeLists.txt BUILD",
        is_program: false,
        ..HASH
    },
];

impl Language {
    pub fn is_shell(&self) -> bool {
        self.names == SHELL.names
    }
}

fn by_name(path: &str) -> Option<&'static Language> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let ending = name.rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase());
    LANGUAGES.iter().find(|language| language.names.split(' ').any(|it| it == name || Some(it) == ending.as_deref()))
}

/// Whether the name is that of a program's source.
pub fn is_source(path: &str) -> bool {
    by_name(path).is_some_and(|language| language.is_program)
}

pub fn of(path: &str, text: &str) -> Option<&'static Language> {
    let by_first_line = || {
        let line = text.strip_prefix("#!")?.lines().next()?;
        let interpreters =
            [("python", "py"), ("node", "js"), ("ruby", "rb"), ("perl", "pl"), ("sh", "sh"), ("bats", "sh")];
        by_name(interpreters.iter().find(|(name, _)| line.contains(name))?.1)
    };
    by_name(path).or_else(by_first_line)
}
