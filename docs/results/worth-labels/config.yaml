# Three sources for two labelled targets, whose speakers and subjects are held out.
# docs/worth.md names the data.

datasets:
  images: {source: data/photos, patches: 30000}
  audio: {source: data/speech, patches: 30000}
  mnist: {kind: array, source: data/mnist, patches: 30000}
  digits:
    kind: audio
    source: data/spoken-digits
    seconds: whole
    max_hz: 3600
    names: "{digit}_{speaker}_{take}"
    labels: digit
    groups: speaker
  exercises:
    kind: signals
    source: data/exercises.zip
    patches: 10000
    names: "{exercise}/subject{subject}-{arm}.csv"
    labels: exercise
    groups: subject

worth:
  pairs: [images+digits, audio+digits, mnist+digits, images+exercises, audio+exercises, mnist+exercises]
  amounts: [30, 100, 1000]
  repeats: 15
  source_updates: 1500
  search: {updates: [10, 40, 400], tuned_up_to: 40}
  second_fresh: true
