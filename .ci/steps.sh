# shellcheck shell=bash
# Runs steps, alone or side by side, and lists their times at the end. It needs `set -e`, and `pipefail`.

scratch=$(mktemp -d)
touch "$scratch/summary"
trap 'printf "\n== Steps, in %d s\n" "$SECONDS"; cat "$scratch/summary"; rm -rf "$scratch"' EXIT

# step TITLE COMMAND...: runs the command, and exits if it fails or a step of another lane has failed.
step() {
  local title=$1 start=$SECONDS log status outcome=ok
  shift
  if [ -e "$scratch/failed" ]; then exit 1; fi
  log=$(mktemp -p "$scratch")
  printf '\n== %s (at %d s)\n' "$title" "$start"

  # Not `|| status=$?`, under which a function would carry on after a failed command.
  set +e
  (set -e; "$@") 2>&1 </dev/null | if [ -n "${in_lane:-}" ]; then cat >"$log"; else tee "$log"; fi
  status=$?
  set -e

  if [ "$status" -ne 0 ]; then
    outcome=FAILED
    touch "$scratch/failed"
  fi
  {
    flock 9
    if [ -n "${in_lane:-}" ]; then
      printf '\n== Output of: %s\n' "$title"
      cat "$log"
    fi
    printf '%-6s %4d s  %s\n' "$outcome" "$((SECONDS - start))" "$title" >&9
    sed -n 's/^Tests: /               &/p' "$log" >&9
  } 9>>"$scratch/summary"
  if [ "$status" -ne 0 ]; then exit "$status"; fi
}

# side_by_side FUNCTION...: runs each function's steps in a lane of its own, and exits if any fails.
# A step's output is held until the step ends, so that the lanes do not mix.
side_by_side() {
  local lane pid pids=() status=0
  for lane in "$@"; do
    in_lane=1 "$lane" &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid" || status=$?; done
  if [ "$status" -ne 0 ]; then exit "$status"; fi
}
