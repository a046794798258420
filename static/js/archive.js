// Uploads an archive in batches, because a large directory exceeds the request size limit.

(() => {
  const MAX_BATCH_FILES = 100;
  const MAX_BATCH_BYTES = 50e6;
  const MAX_FILE_BYTES = 2e9;
  const form = document.getElementById("upload");
  const [zipInput, directoryInput] = form.querySelectorAll("[type=file]");
  const button = form.querySelector(".btn-primary");
  const progress = document.getElementById("upload-progress");
  const errorNotice = document.getElementById("upload-error");

  function* iterBatches(files) {
    let batch = [];
    let bytes = 0;
    for (const file of files) {
      if (batch.length === MAX_BATCH_FILES || (batch.length && bytes + file.size > MAX_BATCH_BYTES)) {
        yield batch;
        [batch, bytes] = [[], 0];
      }
      batch.push(file);
      bytes += file.size;
    }
    if (batch.length) yield batch;
  }

  // XMLHttpRequest, because fetch does not report an upload's progress.
  function postBatch(batch, onProgress) {
    const body = new FormData();
    for (const input of form.querySelectorAll("[name=csrfmiddlewaretoken], [name=form_clinic]")) body.set(input.name, input.value);
    body.set("paths", JSON.stringify(batch.map((file) => file.webkitRelativePath || file.name)));
    for (const file of batch) body.append("archive", file);
    return new Promise((resolve, reject) => {
      const request = new XMLHttpRequest();
      request.open("POST", form.dataset.batchUrl);
      request.responseType = "json";
      request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
      request.onloadend = () => {
        const errors = request.response?.errors ?? ["The upload broke off. Try again, or reload the page."];
        errors.length ? reject(new Error(errors.join(" "))) : resolve();
      };
      request.send(body);
    });
  }

  async function uploadFiles(files) {
    if (files.some((file) => file.size > MAX_FILE_BYTES)) {
      throw new Error("A file is over the limit of 2 GB. Unpack the ZIP and choose its folder.");
    }
    let sentCount = 0;
    for (const batch of iterBatches(files)) {
      progress.querySelector("p").textContent = `Uploaded ${sentCount.toLocaleString()} of ${files.length.toLocaleString()} files…`;
      await postBatch(batch, (fraction) => (progress.querySelector("progress").value = (sentCount + fraction * batch.length) / files.length));
      sentCount += batch.length;
    }
  }

  document.getElementById("directory-field").hidden = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    [button.disabled, progress.hidden, errorNotice.hidden] = [true, false, true];
    try {
      await uploadFiles([...zipInput.files, ...directoryInput.files]);
      zipInput.value = "";
      form.submit();
    } catch (error) {
      errorNotice.textContent = error.message;
      [button.disabled, progress.hidden, errorNotice.hidden] = [false, true, false];
    }
  });
})();
