#!/bin/sh
# Writes promptfoo.json, .jsonl and .csv. Run it in this folder, with promptfoo on the PATH.
work=$(mktemp -d)
cat > "$work/agent.js" <<'END'
module.exports = class {
  id() { return "agent"; }
  async callApi(prompt) {
    if (prompt.includes("crash")) return { error: "The backend is down" };
    return { output: "Shipped", tokenUsage: { prompt: 7, completion: 1, total: 8 }, cost: 0.002 };
  }
};
END
cat > "$work/promptfooconfig.yaml" <<'END'
prompts: ["Where is {{order}}?"]
providers: [{ id: "file://agent.js", label: agent }, echo]
tests:
  - { vars: { order: parcel }, assert: [{ type: contains, value: Shipped }] }
  - { vars: { order: letter }, assert: [{ type: contains, value: letter, metric: Echoes }] }
  - { vars: { order: crash }, assert: [{ type: contains, value: crash }] }
END
(cd "$work" && PROMPTFOO_DISABLE_TELEMETRY=1 PROMPTFOO_DISABLE_UPDATE=1 PROMPTFOO_CONFIG_DIR=. \
  promptfoo eval --no-cache --repeat 2 -o out.json -o out.jsonl -o out.csv)
for kind in json jsonl csv; do sed "s|$work/||g" "$work/out.$kind" > "promptfoo.$kind"; done
rm -r "$work"
