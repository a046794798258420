// Lets a clinician enter a measurement in other units. The converted value is written to the visible, stored field.
(() => {
  const CONVERTERS = {
    glucose_mmol_l: { units: ["mg/dL"], decimals: 2, convert: (glucose) => glucose / 18.016 },
    haemoglobin_g_l: { units: ["g/dL"], decimals: 1, convert: (haemoglobin) => haemoglobin * 10 },
    temperature_c: { units: ["°F"], decimals: 2, convert: (temperature) => ((temperature - 32) * 5) / 9 },
    // Fridericia's correction: QT divided by the cube root of the RR interval in seconds.
    qtc_ms: { units: ["ms QT", "/min on the ECG"], decimals: 0, convert: (qt, rate) => qt / Math.cbrt(60 / rate) },
  };
  const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const parseNumber = (input) => Number(input.value.trim().replace(",", "."));

  function addConverter(target, { units, decimals, convert }) {
    const group = createElement("div", { className: "converter hint", textContent: "or" });
    const inputs = units.map((unit) => {
      const input = createElement("input", { className: "form-control", inputMode: "decimal", maxLength: 7 });
      const label = createElement("label");
      label.append(input, unit);
      group.append(label);
      return input;
    });
    let isConverted = false;

    group.addEventListener("input", (event) => {
      // These inputs are not answers, so the form's autosave must not receive their events.
      event.stopPropagation();
      const values = inputs.map(parseNumber);
      const isComplete = values.every((value) => value > 0);
      if (!isComplete && !isConverted) return;
      isConverted = isComplete;
      target.value = isComplete ? Number(convert(...values).toFixed(decimals)) : "";
      target.dispatchEvent(new Event("input", { bubbles: true }));
    });
    target.addEventListener("input", (event) => {
      if (!event.isTrusted) return;
      isConverted = false;
      for (const input of inputs) input.value = "";
    });
    target.closest(".question").append(group);
  }

  for (const [itemId, converter] of Object.entries(CONVERTERS)) {
    const target = document.getElementById(`q-${itemId}`);
    if (target) addConverter(target, converter);
  }
})();
