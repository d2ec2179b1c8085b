# Photos and speech both ways, with the two generated sources. docs/worth.md names the data.

datasets:
  images: {source: data/photos, patches: 30000}
  audio: {source: data/speech, patches: 30000}

worth:
  pairs: [images+audio, audio+images, dead_leaves+audio, pink_noise+audio]
  amounts: [30, 100, 300, 3000]
  repeats: 20
  folds: 20
  source_updates: 1500
  search: {updates: [10, 40, 480], tuned_up_to: 40}
  second_fresh: true
