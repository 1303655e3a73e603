//! Files of labelled words.

use myhill_core::automata::Output;
use myhill_core::format::samples::{Cause, MAX_EXPANSION, OneSided, read};

/// The words of a file with their labels, on one line.
fn shown(text: &str) -> String {
    let samples = read(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    let show = |(word, verdict): &(Vec<_>, _)| {
        let sign = if *verdict == Output::ACCEPT { '+' } else { '-' };
        format!("{sign}{}", samples.inputs().spell(word).join("."))
    };
    samples.words().iter().map(show).collect::<Vec<_>>().join(" ")
}

fn error(text: &str) -> String {
    read(text).unwrap_err().to_string()
}

#[test]
fn every_way_to_save_a_file_gives_the_same_words() {
    for text in [
        ",+\n1,-\n01,+\n",
        "01,+\n1,-\n1,-\nε,+\n11,?",
        "\u{feff},+\r\n1,-\r\n\r\n01,+\r\n,\r\n",
        ",+\r1,-\r01,+\r",
        "sep=;\nWord;Label;\n;TRUE;\n1;FALSE;\n01;TRUE;\n;;\n",
        "\"word\",\"label\"\n\"\",\"1\"\n\"1\",\"0\"\n\"01\",\"1\"\n",
        ",note,Word,Label\n0,a,,1.0\n1,b,1,0.0\n2,,01,1.0\n",
        "label,word\n1,\n0,1\n1,01\n",
        "# My samples, so far\n ,  accept\n 1 , Reject \n01,yes",
        "01\t1\n1\t0\n\t1\n",
        "1\t0\n01\t1\n\t1\n",
        ";+\n1;-\n0   1;+\n",
        "3 2\n1 0\n0 1 1 \n1 2 0 1\n",
        "\u{feff}\r\n4\t2\r\n1\t0\r\n0\t1\t1\r\n\r\n1\t2\t0\t1\r\n-1\t1\t0\r\n",
    ] {
        assert_eq!(shown(text), "+ -1 +0.1", "{text:?}");
    }
}

#[test]
fn a_heading_that_is_also_a_label_is_skipped() {
    for text in [
        "word,accepted\n1,0\n01,1",
        "Words;Accept\n1;FALSE\n01;TRUE",
        "bits\tpositive\n1\t-\n01\t+",
        "word,accepted\n1,rejected\n01,accepted",
        "accepted,word\n0,1\n1,01",
        "id,word,accepted\n7,1,0\n8,01,1",
        "word,accepted,note\n1,0,short\n01,1,",
    ] {
        assert_eq!(shown(text), "-1 +0.1", "{text:?}");
    }
    assert_eq!(shown("word,accepted\nrow,1\ndo,0"), "-d.o +r.o.w");
    assert_eq!(shown("calls,accepted\nclose all,1\nall,0"), "-all +close.all");
}

#[test]
fn a_first_sample_is_not_taken_for_a_heading() {
    assert_eq!(shown("input,accept\ninput input,reject"), "+input -input.input");
    assert_eq!(shown("ab,accepted\nb,rejected"), "-b +a.b");
    assert_eq!(shown("ab,accepted\nba,no"), "+a.b -b.a");
    assert_eq!(shown("word,+\na,-"), "-a +w.o.r.d");
    assert_eq!(shown("word,label\nword,accepted\na,0"), "-a +w.o.r.d");
    assert_eq!(shown("ab,accepted"), "+a.b");
}

#[test]
fn a_heading_that_may_turn_the_labels_around_is_refused() {
    for text in ["word,rejected\n0,1\n1,0", "rejected,word\n1,0", "id,word,rejected\n7,0,1"] {
        let error = read(text).unwrap_err();
        assert_eq!((error.line, error.cause), (1, Cause::NegatedHeading("rejected".into())));
    }
}

#[test]
fn a_word_that_was_saved_as_a_number_is_named() {
    for (text, line, word) in [
        ("word,label\n1,+\n1.10101E+11,-\n1.11E+12,+", 3, "1.10101E+11"),
        ("1;+\n1,10101E+11;-", 2, "1,10101E+11"),
        ("1,+\n\"1,1E+11\",-", 2, "1,1E+11"),
        ("a0,+\n\n1E+15,-", 3, "1E+15"),
        ("0 1,+\n1 1,+\n1.1e+21,-", 3, "1.1e+21"),
        (",+\n10.0,-\n1.0,+\n1e+16,-", 2, "10.0"),
        ("101,+\n\"1,101\",-", 2, "1,101"),
        ("1;+\n10.110.001;-", 2, "10.110.001"),
    ] {
        let error = read(text).unwrap_err();
        assert_eq!((error.line, error.cause), (line, Cause::MangledNumber(word.into())));
    }
}

#[test]
fn a_language_of_numbers_is_read_as_it_is() {
    assert_eq!(shown("1E+10,+\n1E+,-"), "-1.E.+ +1.E.+.1.0");
    assert_eq!(shown("200 404,+\n200,-"), "-200 +200.404");
    assert_eq!(shown("1.0,+\n1.,-"), "-1.. +1...0");
    assert_eq!(shown("1 E + 1 0,+\nE,-"), "-E +1.E.+.1.0");
}

#[test]
fn words_with_one_label_are_read_but_not_fit_for_learning() {
    for (text, expected) in [
        ("a,+\nab,+", Err(OneSided::OnlyAccepted)),
        ("a,+\nab,?", Err(OneSided::OnlyAccepted)),
        ("2 2\n1 1 0\n-1 1 1", Err(OneSided::OnlyAccepted)),
        ("a,-\nab,-", Err(OneSided::OnlyRejected)),
        ("a,+\n,-", Ok(())),
    ] {
        assert_eq!(read(text).unwrap().require_both_labels(), expected, "{text:?}");
    }
}

#[test]
fn letters_are_characters_unless_blanks_separate_them() {
    assert_eq!(shown("né,+\n\"a,\",-\n#,+"), "+# -a., +n.é");
    assert_eq!(shown("open close;+\nclose;-"), "-close +open.close");
}

#[test]
fn x_is_a_wildcard_in_binary_words_only() {
    assert_eq!(shown("X1X,+\nX,-"), "-0 -1 +0.1.0 +0.1.1 +1.1.0 +1.1.1");
    assert_eq!(shown("XY,+"), "+X.Y");
}

#[test]
fn wildcards_have_a_limit() {
    for length in [20, 64, 100_000] {
        let error = read(&format!("0,-\n{},+", "X".repeat(length))).unwrap_err();
        assert_eq!((error.line, error.cause), (2, Cause::TooManyWildcards(MAX_EXPANSION)));
    }
}

#[test]
fn an_abbadingo_header_names_unused_letters() {
    assert_eq!(read("1 3\n1 1 0").unwrap().inputs().len(), 3);
    assert_eq!(read("1 3\n1 1 a").unwrap().inputs().len(), 1);
}

#[test]
fn a_word_with_both_labels_names_both_lines() {
    let both = "line 4: the word \"0 1\" is rejected here, and accepted on line 2";
    assert_eq!(error("1,+\r\n01,+\r\n\r\n01,-"), both);
    assert_eq!(error("1,+\n0X,+\n1,+\nX1,-"), both);
    assert_eq!(error("3 2\n1 2 0 1\n1 0\n0 2 0 1"), both);
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (text, start) in [
        ("", "line 1: the file has no labelled word"),
        ("word,label\n,+\n", "line 1: the file has no labelled word"),
        ("My samples\n0,+", "line 1: expected a word and its label"),
        ("0;+\n\n01\n", "line 3: expected a word and its label"),
        ("0,+\n1,\n", "line 2: expected a word and its label"),
        ("0,t\n1,+", "line 1: \"t\" is not a label"),
        ("0;maybe\n1;+", "line 1: \"maybe\" is not a label"),
        ("0,+\n0,1,+", "line 2: too many columns"),
        ("01,+\n1 1,-\n00,-", "line 2: \"1 1\" has a blank"),
        ("0,+\n\"1,+\n11,-", "line 2: a quote is not closed"),
        ("2 2\n1 1 0\n", "line 1: the header announces 2 words, but the file has 1"),
        ("1 2\n1 3 0 1", "line 2: the length is given as 3, but 2"),
        ("1 2\n1 x", "line 2: expected a label, a length"),
        ("1 2\n7 1 0", "line 2: \"7\" is not a label"),
        ("1 2\n1 3 0 1 2", "line 2: the header announces 2 different letters"),
        ("1 99999999999\n1 1 0", "line 1: there are more than 65535 different"),
    ] {
        assert!(error(text).starts_with(start), "{text:?}: {}", error(text));
    }
}
