# shellcheck shell=bash
# Gets models into the Ollama that start_ollama started.

DEFAULT_MODEL=qwen3.5:4b
DEFAULT_MODEL_SIZE='3.4 GB'
SMALL_MODEL=smollm2:135m

# Sets local_model to the default model, or to the small model if the default cannot be downloaded.
provide_local_model() {
  local failed=$TOOLS/pull-failed
  local_model=$DEFAULT_MODEL
  has_model $local_model && return

  # On a blocked network, a download can take minutes to fail, so it is tried only once a day.
  if [[ -z $(find "$failed" -mmin -1440 2>/dev/null) ]]; then
    say "Downloading the model $DEFAULT_MODEL ($DEFAULT_MODEL_SIZE) into .tools/"
    ollama pull $DEFAULT_MODEL >&2 && return
    touch "$failed"
  fi

  local_model=$SMALL_MODEL
  say "$DEFAULT_MODEL could not be downloaded; remove .tools/pull-failed to try again today."
  say "Using $local_model instead. It shows that Vantage works, but its answers are poor and it has no tools."
  provide_small_model
}

provide_small_model() {
  local source=${HF_ENDPOINT:-https://huggingface.co}/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main
  local folder=$TOOLS/small-model file
  has_model $SMALL_MODEL && return

  say "Downloading the model $SMALL_MODEL (270 MB) into .tools/"
  mkdir -p "$folder"
  for file in config.json generation_config.json special_tokens_map.json tokenizer.json tokenizer_config.json \
    model.safetensors; do
    [[ -e $folder/$file ]] || download "$source/$file" "$folder/$file"
  done
  # A model this small can repeat itself without end. One thread is enough, and holds up on a busy machine.
  printf '%s\n' 'FROM .' 'PARAMETER temperature 0.2' 'PARAMETER num_predict 256' 'PARAMETER num_thread 1' \
    >"$folder/Modelfile"
  ollama create $SMALL_MODEL --file "$folder/Modelfile" >&2
  rm -r "$folder"
}

# Prints the path of a model's weights, which Ollama keeps as a GGUF file.
gguf_of() {
  ollama show --modelfile "$1" | sed -n 's/^FROM //p'
}

has_model() {
  ollama show "$1" >/dev/null 2>&1
}

EMBEDDING_MODEL=all-minilm:l6

provide_embedding_model() {
  local source=${HF_ENDPOINT:-https://huggingface.co}/sentence-transformers/all-MiniLM-L6-v2/resolve/main
  local folder=$TOOLS/embedding-model file
  has_model $EMBEDDING_MODEL && return

  say "Downloading the model $EMBEDDING_MODEL (90 MB) into .tools/"
  mkdir -p "$folder"
  for file in config.json modules.json special_tokens_map.json tokenizer.json tokenizer_config.json model.safetensors; do
    download "$source/$file" "$folder/$file"
  done
  # Ollama imports no sub-folder, so the pooling setting moves to the top.
  sed -i.old 's/"1_Pooling"/"."/' "$folder/modules.json"
  sed -i.old '1s/{/{"pooling_mode_mean_tokens": true,/' "$folder/config.json"
  printf '%s\n' 'FROM .' 'PARAMETER num_thread 1' >"$folder/Modelfile"
  ollama create $EMBEDDING_MODEL --file "$folder/Modelfile" >&2
  rm -r "$folder"
}
